#pragma once

#include "core/model/job_history.h"

namespace steward::jobinfo {

/// A summary of the latest run of each task of an array.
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
  std::vector<std::pair<std::string, TaskSet>> by_state;  ///< Most frequent first.
  TaskSet requeued;
  UnixTime submit = 0;
  UnixTime start = 0;
  UnixTime end = 0;  ///< 0 until all tasks have ended.
  std::optional<double> cpu_seconds;
  std::optional<Money> cost;
  bool memory_includes_cache = false;

  // Over the tasks that ran and have ended.
  std::optional<Spread> seconds;
  std::optional<Spread> memory;
  std::optional<Spread> cpu_efficiency;
  std::optional<Spread> memory_efficiency;
  std::optional<Spread> gpu_efficiency;
  size_t measured_by_agent = 0;
  /// For each kind of outlier, up to three tasks that are farthest from the median.
  std::vector<Outlier> outliers;

  /// The result points into `jobs`.
  static ArraySummary of(const JobHistories& jobs);
};

}  // namespace steward::jobinfo
