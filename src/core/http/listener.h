#pragma once

#include "core/config/address.h"
#include "core/os/file.h"

// Listening sockets that do not block. Each function throws if it fails.
namespace steward::http {

Fd listen_on(const Address& address);
/// Any local user may connect. It replaces the socket of a process that has ended.
Fd listen_on_unix_socket(const std::string& path);

}  // namespace steward::http
