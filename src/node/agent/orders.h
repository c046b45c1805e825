#pragma once

#include "core/model/node_event.h"
#include "node/agent/this_node.h"

namespace steward::agent {

/// Carries out stewardd's orders. A command runs on its own, and leaves its result in a directory.
/// So the agent may restart meanwhile, as it does when the command updates Steward.
class Orders {
 public:
  explicit Orders(ThisNode node);

  bool has_started(uint64_t id) const;
  /// Without `has_checks`, an order to run them succeeds.
  /// Throws unless Slurm says that the node is drained for a repair, and has no job.
  void start(const NodeOrder& order, const Strings& reset_command, bool has_checks) const;
  /// Nullopt until the command has ended.
  std::optional<NodeOrder::Result> result_of(uint64_t id) const;

 private:
  std::string directory_for(uint64_t id) const;
  Strings command_for(const NodeOrder& order, const Strings& reset_command) const;

  ThisNode node_;
  std::string directory_;
};

}  // namespace steward::agent
