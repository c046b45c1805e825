#pragma once

#include "core/model/job_history.h"

namespace steward::jobinfo {

/// All the tasks of an array, each by its latest run.
struct ArraySummary {
  struct Spread {
    double least;
    double median;
    double most;
  };
  struct Outlier {
    const MeasuredRun* run;
    std::string_view remark;
  };

  std::vector<const MeasuredRun*> runs;
  TaskSet tasks;
  std::vector<std::pair<std::string, TaskSet>> by_state;  ///< The commonest first.
  TaskSet requeued;
  UnixTime submit = 0;
  UnixTime start = 0;
  UnixTime end = 0;  ///< 0 until all have.
  std::optional<double> cpu_seconds;
  std::optional<Money> cost;

  // Over the tasks that ran and have ended.
  std::optional<Spread> seconds;
  std::optional<Spread> memory;
  std::optional<Spread> cpu_efficiency;
  std::optional<Spread> memory_efficiency;
  /// Of each kind, the three that are farthest from the median, if they are far.
  std::vector<Outlier> outliers;

  /// It points into `jobs`.
  static ArraySummary of(const JobHistories& jobs);
};

}  // namespace steward::jobinfo
