#pragma once

#include "jobinfo/usage.h"
#include "model/money.h"

namespace steward::jobinfo {

struct Run : JobRecord {
  Usage usage;
  std::optional<Money> cost;
  /// Why it has no usage, or only some.
  std::string caveat;
};

/// A job, a task or a component.
struct Job {
  std::vector<Run> runs;  ///< The oldest first. Never empty.

  const Run& latest() const { return runs.back(); }
  std::optional<Money> cost() const;
};

using Jobs = std::vector<Job>;

/// Makes one account of two: the controller is the more recent, and accounting has steps and
/// earlier runs. They come in the order of their ids and tasks, without their usage.
Jobs combine(std::vector<JobRecord> accounting, std::vector<JobRecord> controller);

/// Slurm's ids come round again. This keeps what belongs with the last to be submitted.
void keep_latest_submission(Jobs& jobs);

/// Makes a run stand for one of its steps. It is left with none if it has no such step.
void narrow_to_step(Run& run, const std::string& step_id);

}  // namespace steward::jobinfo
