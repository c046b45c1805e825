#pragma once

#include <string>

namespace steward {

/// The kernel's host name, which may include the domain.
std::string host_name();
std::string short_host_name();
/// Includes the domain. May query DNS.
std::string full_host_name();

std::string own_program_path();

}  // namespace steward
