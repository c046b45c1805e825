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
  bool is_running = false;         ///< Or suspended.
  bool is_completing = false;      ///< Some node has not finished its epilog.
  bool has_failed = false;         ///< In any way, such as a timeout, but by being cancelled.
  bool awaits_components = false;  ///< Another part of a heterogeneous job is in its prolog.
  uint32_t restarts = 0;
  std::string nodes;
  std::optional<uint64_t> minutes;
};
/// Of a job that the controller has forgotten, nothing is true.
JobOutline load_job_outline(uint32_t job_id);

/// What a prolog is not always told.
struct Allocation {
  std::string qos;
  bool is_exclusive = false;
  std::string gres;  ///< On this node, as `gpu:a100:2(IDX:0-1)`.
};
Allocation load_allocation(uint32_t job_id, const std::string& node);

/// False if it is not a job that can be.
bool requeue_job(uint32_t job_id);
/// Its user is shown the message. It may have ended already.
void cancel_job(uint32_t job_id, std::string message);

/// From `n[01-03],gpu7`. Throws if it is no such list, or has over a million names.
Strings expand_hosts(const std::string& list);

}  // namespace steward::slurm
