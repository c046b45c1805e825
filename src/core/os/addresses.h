#pragma once

#include "core/base/text.h"

// Network addresses as numeric text. An IPv4 address always has its usual form, such as 10.0.0.1.
namespace steward {

/// Empty if the socket is no longer connected.
std::string peer_address(int socket);
/// May query DNS. Empty if the name is unknown.
Strings addresses_of_host(const std::string& name);

inline bool is_loopback(std::string_view name) {
  return name == "localhost" || name == "::1" || name.starts_with("127.");
}

}  // namespace steward
