#pragma once

#include "node/gate/node_config.h"
#include "node/health/runner.h"

// `steward health`. It is separate from the other commands, so that the programs that run for every
// job do not load their libraries.
namespace steward::commands {

/// `steward health`, or `steward-health`. Returns the exit code.
int health(const Strings& program, const Strings& arguments);

/// A run of the checks on this host. `names` ends with the node's name in Slurm, unless that is the
/// short host name.
health::Run checks_for(const node::NodeConfig& config, const std::string& node);

/// $SLURMD_NODENAME, or the short host name.
std::string this_node();

}  // namespace steward::commands
