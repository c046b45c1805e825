#pragma once

#include "core/base/calendar.h"
#include "core/model/job_spec.h"

namespace steward {

/// One record of Slurm's accounting: a job from its start, requeue or resize to the next.
struct JobRun {
  /// With `submit`, which a requeue or resize renews, it names the run for good.
  int64_t job_id = 0;
  UnixTime submit = 0;
  UnixTime start = 0;  ///< 0 if it never had an allocation.
  UnixTime end = 0;    ///< 0 while it goes on.
  int64_t suspended = 0;

  int64_t uid = 0;
  std::string user;
  std::string account;
  std::string partition;
  std::string qos;
  std::string name;
  std::string state;
  int64_t priority = 0;

  int64_t array_job_id = 0;   ///< 0 outside an array; likewise the next but one.
  int64_t array_task_id = 0;  ///< -1 for the tasks that never got a record of their own.
  int64_t het_job_id = 0;
  int64_t het_job_offset = 0;

  // What was allocated.
  int64_t billing = 0;
  int64_t cpus = 0;
  int64_t memory = 0;  ///< MiB.
  int64_t gpus = 0;
  int64_t nodes = 0;
  int64_t gpus_unknown = 0;  ///< 1 if the cluster has GPUs, and its accounting does not count them.

  /// Slurm 22.05 may report the end of a short job before its start. The record then lacks user,
  /// partition and QOS for some seconds; or for good, if the controller has lost the start.
  bool is_incomplete() const { return partition.empty(); }
  static constexpr int64_t kSecondsToFillIn = 60;

  /// It ran, and Slurm recorded a billing of 0, as it does for any weighted sum under 1.
  bool has_no_billing() const { return billing == 0 && billed_seconds() > 0; }

  int64_t billed_seconds() const {
    return start == 0 || end - start < suspended ? 0 : end - start - suspended;
  }
};

/// A job in the controller's memory.
struct QueuedJob {
  enum class State : uint8_t { waiting, started, finished };

  int64_t job_id = 0;
  State state = State::waiting;
  UnixTime submit = 0;  ///< As in its JobRun.
  JobSpec spec;
  uint64_t tasks = 1;  ///< Of an array that waits.

  std::string label;  ///< `12`, or `12_3` for a task of an array.
  uint32_t uid = 0;
  bool is_cron = false;
  /// A requeue or scrontab began this run, so Slurm asked no submit plugin about it.
  bool is_rerun = false;
  bool is_held = false;
  UnixTime eligible = 0;      ///< It does not start before this.
  std::string admin_comment;  ///< Only of a rerun.

  // Once it has started.
  UnixTime start = 0;
  uint64_t billing = 0;
  uint64_t seconds_used = 0;     ///< Since its last resize.
  uint64_t seconds_allowed = 0;  ///< Likewise; or kUnlimited.
};

}  // namespace steward
