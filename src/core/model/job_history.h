#pragma once

#include "core/model/health_notes.h"
#include "core/model/job_usage.h"
#include "core/model/money.h"
#include "core/model/node_event.h"

namespace steward {

struct MeasuredRun : JobRecord {
  JobUsage usage;
  /// From steward-agent. They are null without it, and the series also if it was not asked for.
  std::shared_ptr<const Measurement> measurement;
  std::shared_ptr<const Series> series;
  std::optional<Money> cost;
  /// Why the usage is missing or incomplete.
  std::string caveat;
  /// Nullopt if the run's nodes are unknown, or differ in threads per core.
  Number cpus_per_core;
  /// Empty if a GPU use of zero means that the GPUs were idle.
  std::string why_no_gpu_data;

  /// Set if a node failed a health check for this run or for an earlier run.
  std::optional<RefusalNote> refusal;

  /// What stewardd knows of faults of the run's nodes while it ran. Each text follows a node's
  /// name.
  std::vector<NodeEvent> node_faults;

  bool was_refused() const { return refusal && refusal->run_start == start; }
  std::optional<double> gpu_efficiency() const {
    return measurement && measurement->has_all_gpus ? measurement->all_gpus.busy.mean()
                                                    : std::nullopt;
  }
  bool has_threads() const { return cpus_per_core > 1U; }
  uint64_t cores() const {
    const uint64_t each = cpus_per_core.value_or(1);
    return (cpus + each - 1) / each;
  }
};

/// All runs of one job, array task or component.
struct JobHistory {
  std::vector<MeasuredRun> runs;  ///< The oldest first. Never empty.

  const MeasuredRun& latest() const { return runs.back(); }
  std::optional<Money> cost() const;
};

using JobHistories = std::vector<JobHistory>;

/// Merges the two sources: the controller's data is more recent, and accounting has the steps and
/// earlier runs. The result is sorted by id and task. `usage` is not filled in.
JobHistories combine_records(std::vector<JobRecord> accounting, std::vector<JobRecord> controller);

/// Slurm reuses job ids. Keeps only the jobs that belong to the latest submission.
void keep_latest_submission(JobHistories& jobs);

/// Replaces the run's data with that of one step. If there is no such step, `run.steps` becomes
/// empty.
void narrow_to_step(MeasuredRun& run, const std::string& step_id);

}  // namespace steward
