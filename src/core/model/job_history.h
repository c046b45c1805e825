#pragma once

#include "core/model/health_notes.h"
#include "core/model/job_usage.h"
#include "core/model/money.h"

namespace steward {

struct MeasuredRun : JobRecord {
  JobUsage usage;
  std::optional<Money> cost;
  /// Why it has no usage, or only some.
  std::string caveat;
  /// Nullopt if its nodes are unknown, or differ in this.
  Number cpus_per_core;
  /// Empty if a use of zero means that its GPUs were idle.
  std::string why_no_gpu_data;

  /// If a node failed a health check for this run, or for an earlier one.
  std::optional<RefusalNote> refusal;

  bool was_refused() const { return refusal && refusal->run_start == start; }
  bool has_threads() const { return cpus_per_core > 1U; }
  uint64_t cores() const {
    const uint64_t each = cpus_per_core.value_or(1);
    return (cpus + each - 1) / each;
  }
};

/// A job, a task or a component.
struct JobHistory {
  std::vector<MeasuredRun> runs;  ///< The oldest first. Never empty.

  const MeasuredRun& latest() const { return runs.back(); }
  std::optional<Money> cost() const;
};

using JobHistories = std::vector<JobHistory>;

/// Makes one account of two: the controller is the more recent, and accounting has steps and
/// earlier runs. They come in the order of their ids and tasks, without their usage.
JobHistories combine_records(std::vector<JobRecord> accounting, std::vector<JobRecord> controller);

/// Slurm's ids come round again. This keeps what belongs with the last to be submitted.
void keep_latest_submission(JobHistories& jobs);

/// Makes a run stand for one of its steps. It is left with none if it has no such step.
void narrow_to_step(MeasuredRun& run, const std::string& step_id);

}  // namespace steward
