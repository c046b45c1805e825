#pragma once

#include <string>

namespace steward {

/// The kernel's, which may have the domain in it.
std::string host_name();
std::string short_host_name();
/// With the domain, for which it may ask a name server.
std::string full_host_name();

/// The path of the program that is running.
std::string own_program_path();

}  // namespace steward
