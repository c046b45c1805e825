#pragma once

#include <chrono>

#include "core/base/calendar.h"
#include "core/base/text.h"
#include "core/model/node_status.h"

// For programs on a node. But for expand_hosts each is an RPC, and throws if that fails; where
// there is no slurm.conf, libslurm ends the process.
namespace steward::slurm {

NodeStatus load_node(const std::string& name);
std::vector<NodeStatus> load_nodes();
void drain_node(const std::string& name, const std::string& reason);
void resume_node(const std::string& name);
void set_node_comment(const std::string& name, std::string comment);

// From slurm.conf, with no RPC.
/// PrologFlags=DeferBatch
bool defers_batch_scripts();
/// After this, slurmd kills its HealthCheckProgram. Before 26.05 it is fixed, and nothing is read.
std::chrono::seconds health_check_timeout();
bool can_set_health_check_timeout();

struct JobOutline {
  bool is_known = false;
  bool is_running = false;         ///< Or suspended.
  bool is_completing = false;      ///< Some node has not finished its epilog.
  bool has_failed = false;         ///< In any way, such as a timeout, but by being cancelled.
  bool awaits_components = false;  ///< Another part of a heterogeneous job is in its prolog.
  bool awaits_prolog = false;      ///< On some node. It takes PrologFlags=Alloc to tell.
  bool is_batch = false;
  uint32_t restarts = 0;
  UnixTime start = 0;
  std::string admin_comment;
  /// The job or those of its heterogeneous components that have `--no-requeue`.
  std::vector<uint32_t> parts_without_requeue;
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

/// A job that has ended, as when its user has just cancelled it, stays so.
void requeue_if_running(uint32_t job_id);
// Of this one task of an array, or component of a heterogeneous job.
void allow_requeue(uint32_t job_id, bool is_allowed);
void set_admin_comment(uint32_t job_id, std::string comment);
/// Its user is shown the message. It may have ended already.
void cancel_job(uint32_t job_id, std::string message);

/// From `n[01-03],gpu7`. Throws if it is no such list, or has over a million names.
Strings expand_hosts(const std::string& list);

}  // namespace steward::slurm
