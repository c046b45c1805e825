#pragma once

#include <chrono>
#include <optional>

#include "core/http/settings.h"

namespace steward::service {

/// Sends stewardd a request in this user's name. Nullopt if nothing takes the connection, in which
/// case nothing was done. Throws stewardd's own words if it refuses.
std::optional<std::string> ask(const Address& address, const std::string& munge_socket,
                               const std::string& path, std::string_view request,
                               std::chrono::seconds patience = std::chrono::minutes(10));

/// What stewardd says is wrong with it, which is empty if it is well. Nullopt if it does not
/// answer.
std::optional<std::string> complaint_of(const Address& address, std::chrono::seconds patience);

}  // namespace steward::service
