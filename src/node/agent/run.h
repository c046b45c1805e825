#pragma once

#include "node/agent/agent.h"

namespace steward::agent {

/// Reads from steward.yaml how to reach stewardd.
using Connect = std::function<Send(const ConfigFiles&)>;

/// Follows steward.yaml, and runs an Agent while that has a `usage` section. On SIGTERM or SIGINT
/// it ends the process. An empty `config` means the node's usual file.
[[noreturn]] void run(const std::string& config, const std::string& node, const Connect& connect);

}  // namespace steward::agent
