#pragma once

#include "base/text.h"
#include "model/node_status.h"

// For programs on a node. But for expand_hosts each is an RPC, and throws if that fails; where
// there is no slurm.conf, libslurm ends the process.
namespace steward::slurm {

NodeStatus load_node(const std::string& name);
void drain_node(const std::string& name, const std::string& reason);
void resume_node(const std::string& name);

struct JobOutline {
  bool is_active = false;  ///< It has nodes now.
  uint32_t restarts = 0;
  std::string nodes;
  std::optional<uint64_t> minutes;
};
/// Of a job that the controller has forgotten, it is not active.
JobOutline load_job_outline(uint32_t job_id);

/// From `n[01-03],gpu7`. Throws if it is no such list, or has over a million names.
Strings expand_hosts(const std::string& list);

}  // namespace steward::slurm
