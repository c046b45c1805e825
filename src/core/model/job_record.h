#pragma once

#include "core/base/calendar.h"
#include "core/model/job_id.h"
#include "core/model/job_spec.h"

namespace steward {

/// What one task measured, and where it ran.
struct Reading {
  uint64_t amount = 0;
  std::string node;
};

/// Whatever Slurm did not measure is nullopt. Sizes are bytes.
struct StepRecord {
  std::string id;  ///< `0`, `batch`, `extern`.
  std::string name;
  std::string state;
  std::string nodes;
  Strings hosts;  ///< The same, one by one.
  uint64_t node_count = 0;
  uint64_t tasks = 0;
  uint64_t cpus = 0;
  UnixTime start = 0;
  UnixTime end = 0;  ///< 0 while it runs.
  int wait_status = 0;

  std::optional<double> cpu_seconds;
  double user_seconds = 0;  ///< These two are known only once it has ended.
  double system_seconds = 0;
  Number memory;  ///< Of all its tasks.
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
  uint32_t array_id = 0;  ///< 0 outside an array; likewise het_id.
  TaskSet tasks;
  uint32_t het_id = 0;
  uint32_t het_offset = 0;

  std::string name;
  uint32_t uid = 0;
  uint32_t gid = 0;
  std::string user;  ///< Empty if Slurm gives only the number.
  std::string account;
  std::string partition;  ///< Or several, while it waits.
  std::string constraints;

  Phase phase = Phase::waiting;
  std::string state;  ///< Slurm's word, such as OUT_OF_MEMORY.
  int wait_status = 0;
  std::optional<uint32_t> cancelled_by;
  std::string failed_node;
  std::string admin_comment;

  UnixTime submit = 0;  ///< A requeue renews it.
  UnixTime eligible = 0;
  UnixTime start = 0;  ///< 0 until it has happened; likewise `end`.
  UnixTime end = 0;
  int64_t seconds_used = 0;  ///< Without suspensions.
  Number minutes_allowed;    ///< Nullopt if the partition decides; or kUnlimited.

  // What it has, or else what it asks for. Memory is in MiB.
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
  std::string reason;         ///< Slurm's word, such as Priority.
  std::string reason_detail;  ///< Its sentence, if it has one.
  std::string dependency;
  UnixTime expected_start = 0;
  uint32_t priority = 0;
  bool is_batch = true;
  bool is_cron = false;  ///< From scrontab.
  bool may_requeue = false;
  uint32_t restarts = 0;  ///< How often a requeue or scrontab has begun a new run.
  std::string submit_host;
  std::string directory;
  std::string output_path;
  std::string error_path;
  std::vector<uint32_t> cpus_by_node;  ///< If they were asked for.

  // Only accounting knows these.
  std::vector<StepRecord> steps;
  bool is_from_qsub = false;
  Number cpu_seconds_held;  ///< If it was resized, and so is not `cpus` for all its time.

  bool is_over() const { return phase == Phase::ended; }
  bool holds_nodes() const { return phase == Phase::running || phase == Phase::suspended; }
  bool is_held() const { return phase == Phase::waiting && priority == 0; }
  /// How many jobs it stands for.
  size_t count() const { return std::max<size_t>(tasks.size(), 1); }

  /// To sort by: the id that users know it by, and its task or component.
  using Place = std::pair<uint32_t, uint32_t>;
  Place place() const;
  /// As Slurm shows it: `12`, `12_3`, `12_[4-9]`, `12+1`.
  std::string label() const;
  /// Names this job, task or component and no other.
  JobId own_id() const;
  /// False if it is not, nor part of, what `wanted` names. Tasks that are not named are dropped.
  bool narrow_to(const JobId& wanted);

  /// The one that ended it, or 0.
  int signal() const;
  /// As a shell would report it, and 0 only for success.
  int exit_status() const;
};

}  // namespace steward
