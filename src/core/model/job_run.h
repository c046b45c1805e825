#pragma once

#include "core/base/calendar.h"
#include "core/base/text.h"

namespace steward {

/// Identifies a run for ever. Slurm uses job ids again, and a requeue or resize renews `submit`.
struct RunKey {
  int64_t job_id = 0;
  UnixTime submit = 0;
  std::string cluster;

  auto operator<=>(const RunKey&) const = default;
};

/// What is charged for: one record of Slurm's accounting, which covers a job from its start,
/// requeue or resize to the next such event.
struct JobRun {
  int64_t job_id = 0;
  UnixTime submit = 0;
  UnixTime start = 0;  ///< 0 if it never had an allocation.
  UnixTime end = 0;    ///< 0 while it runs.
  int64_t suspended = 0;

  int64_t uid = 0;
  std::string user;
  std::string account;
  std::string partition;
  std::string qos;
  std::string name;
  std::string state;
  int64_t priority = 0;

  int64_t array_job_id = 0;   ///< 0 outside an array.
  int64_t array_task_id = 0;  ///< -1 for the tasks that never got a record of their own.
  int64_t het_job_id = 0;     ///< 0 outside a heterogeneous job.
  int64_t het_job_offset = 0;

  // What was allocated.
  int64_t billing = 0;
  int64_t cpus = 0;
  int64_t memory = 0;  ///< MiB.
  int64_t gpus = 0;
  int64_t nodes = 0;
  int64_t gpus_unknown = 0;  ///< 1 if the cluster has GPUs, and its accounting does not count them.

  std::string cluster;

  // The ledger does not store these.
  Strings gpu_types;         ///< Only those that AccountingStorageTRES lists.
  bool was_refused = false;  ///< At its start, by the gate of one of its nodes.
  std::string node_list;
  std::string failed_node;  ///< Slurm records it from 23.02 on.

  RunKey key() const { return {job_id, submit, cluster}; }
  bool has_node_failed() const { return state == "NODE_FAIL" || state == "BOOT_FAIL"; }

  /// Slurm 22.05 may report the end of a short job before its start. The record then lacks user,
  /// partition and QOS for some seconds; or for ever, if the controller has lost the start.
  bool is_incomplete() const { return partition.empty(); }
  static constexpr int64_t kSecondsToComplete = 60;

  /// The job ran, and Slurm recorded a billing of 0, as it does for any weighted sum under 1.
  bool has_no_billing() const { return billing == 0 && billed_seconds() > 0; }

  int64_t billed_seconds() const {
    return start == 0 || end - start < suspended ? 0 : end - start - suspended;
  }
};

}  // namespace steward
