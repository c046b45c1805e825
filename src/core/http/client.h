#pragma once

#include <chrono>
#include <optional>

#include "core/config/service_settings.h"

namespace steward::http {

/// Sends stewardd a request that is signed as this user. Nullopt if nothing accepts the connection,
/// in which case nothing was done. If stewardd refuses the request, its message is thrown.
std::optional<std::string> ask(const Address& address, const std::string& munge_socket,
                               const std::string& path, std::string_view request,
                               std::chrono::seconds timeout = std::chrono::minutes(10));

/// The problem that /healthz reports, which is empty if there is none. Nullopt if stewardd does not
/// answer.
std::optional<std::string> health_problem_of(const Address& address, std::chrono::seconds timeout);

}  // namespace steward::http
