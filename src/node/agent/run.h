#pragma once

#include "core/config/config_files.h"
#include "core/http/client.h"

namespace steward::agent {

/// Reads from steward.yaml how to reach stewardd.
using Connect = std::function<http::Client(const ConfigFiles&)>;

/// Follows steward.yaml, and runs the parts that its sections `usage`, `health` and `fleet` switch
/// on. On SIGTERM or SIGINT it ends the process. An empty `config` means the node's usual file.
[[noreturn]] void run(const std::string& config, const std::string& node, const Connect& connect);

}  // namespace steward::agent
