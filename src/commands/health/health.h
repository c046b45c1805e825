#pragma once

#include "node/gate/node_config.h"
#include "node/health/runner.h"

// `steward health`. It is apart from the other tools so that the programs which run on every node
// for every job can do without their libraries.
namespace steward::commands {

/// `steward health`, or `steward-health`. Returns the exit code.
int health(const Strings& program, const Strings& arguments);

/// For this host. Its name in Slurm comes last in `names`, unless that is its short host name.
health::Run checks_for(const node::NodeConfig& config, const std::string& node);

/// $SLURMD_NODENAME, or the short host name.
std::string this_node();

}  // namespace steward::commands
