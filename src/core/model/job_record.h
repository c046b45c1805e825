#pragma once

#include <memory>
#include "core/base/calendar.h"
#include "core/model/job_id.h"
#include "core/model/request.h"

namespace steward {

/// A measurement of one task, and the node on which that task ran.
struct Reading {
  uint64_t amount = 0;
  std::string node;
};

/// One step of a job. A value that Slurm did not measure is nullopt. Sizes are in bytes.
struct StepRecord {
  std::string id;  ///< `0`, `batch`, `extern`.
  std::string name;
  std::string state;
  std::string nodes;
  Strings hosts;  ///< `nodes`, expanded.
  uint64_t node_count = 0;
  uint64_t tasks = 0;
  uint64_t cpus = 0;
  UnixTime start = 0;
  UnixTime end = 0;  ///< 0 while it runs.
  int wait_status = 0;

  std::optional<double> cpu_seconds;
  double user_seconds = 0;  ///< This and the next are known only after the end.
  double system_seconds = 0;
  Number memory;  ///< The sum over all tasks.
  bool memory_includes_cache = false;
  std::optional<Reading> most_memory;
  std::optional<Reading> most_read;
  std::optional<Reading> most_written;
  std::optional<Reading> most_gpu_memory;
  std::optional<Reading> most_gpu_percent;
  std::optional<Reading> least_gpu_percent;
};

/// One run of a job, or the tasks of an array that have no run yet, as the controller or accounting
/// has it.
struct JobRecord {
  enum class Phase : uint8_t { waiting, running, suspended, ending, ended };

  uint32_t id = 0;
  uint32_t array_id = 0;  ///< 0 outside an array.
  TaskSet tasks;
  uint32_t het_id = 0;
  uint32_t het_offset = 0;

  std::string name;
  uint32_t uid = 0;
  uint32_t gid = 0;
  std::string user;  ///< Empty if Slurm gives only the number.
  std::string account;
  std::string partition;  ///< A list, for a job that waits in several.
  std::string constraints;

  Phase phase = Phase::waiting;
  std::string state;  ///< Slurm's name, such as OUT_OF_MEMORY.
  int wait_status = 0;
  std::optional<uint32_t> cancelled_by;
  std::string failed_node;
  std::string admin_comment;

  UnixTime submit = 0;  ///< A requeue renews it.
  UnixTime eligible = 0;
  UnixTime start = 0;  ///< This and `end` are 0 until they happen.
  UnixTime end = 0;
  int64_t seconds_used = 0;  ///< Without suspensions.
  Number minutes_allowed;    ///< Nullopt if the partition decides; or kUnlimited.

  // What the job was allocated, or else what it asks for. Memory is in MiB.
  std::string nodes;
  uint64_t node_count = 0;
  uint64_t cpus = 0;
  uint64_t gpus = 0;
  Strings gpu_types;  ///< Empty if Slurm did not record them.
  uint64_t memory = 0;
  Number memory_per_node;
  Number memory_per_cpu;

  // Only the controller knows these.
  bool is_in_controller = false;
  std::string reason;         ///< Slurm's name, such as Priority.
  std::string reason_detail;  ///< Slurm's longer text, if there is one.
  std::string dependency;
  UnixTime expected_start = 0;
  uint32_t priority = 0;  ///< Accounting knows this too.
  bool is_batch = true;
  bool is_cron = false;  ///< From scrontab.
  bool may_requeue = false;
  uint32_t restarts = 0;  ///< How often a requeue or scrontab has begun a new run.
  std::string submit_host;
  std::string directory;
  std::string output_path;
  std::string error_path;
  std::vector<uint32_t> cpus_by_node;  ///< If they were asked for.
  UnixTime resized = 0;  ///< The time of the last resize. Accounting starts a new run then.
  uint64_t billing = 0;  ///< The billing TRES of the allocation.
  std::shared_ptr<const JobSpec> request;  ///< Null unless it was asked for.

  // Only accounting knows these.
  std::vector<StepRecord> steps;
  bool is_from_qsub = false;
  Number cpu_seconds_held;  ///< Set if a resize changed `cpus` during the run.

  bool is_over() const { return phase == Phase::ended; }
  bool holds_nodes() const { return phase == Phase::running || phase == Phase::suspended; }
  /// Also true for a requeued job whose last run is still in its epilog.
  bool awaits_start() const { return start == 0 && end == 0; }
  /// Pending, running or suspended.
  bool is_active() const { return holds_nodes() || (awaits_start() && !is_over()); }
  bool is_held() const { return phase == Phase::waiting && priority == 0; }
  /// The number of jobs in this record, which is more than 1 for the waiting tasks of an array.
  size_t count() const { return std::max<size_t>(tasks.size(), 1); }

  /// The sort key: the id that users see, then the task or component.
  using Place = std::pair<uint32_t, uint32_t>;
  Place place() const;
  /// As Slurm shows it: `12`, `12_3`, `12_[4-9]`, `12+1`.
  std::string label() const;
  /// Names this job, task or component and no other.
  JobId own_id() const;
  /// Drops the tasks that `wanted` does not name. Returns false if it names no part of this record.
  bool narrow_to(const JobId& wanted);

  /// As if the job were submitted now. The record must have its `request`.
  Request as_request() const;

  /// The signal that ended the job, or 0.
  int signal() const;
  /// As a shell would report it, and 0 only for success.
  int exit_status() const;
};

}  // namespace steward
