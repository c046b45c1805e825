#pragma once

#include <map>

#include "model/job_record.h"

namespace steward::jobinfo {

/// What a run used, over all its steps. Whatever Slurm did not measure is nullopt. Sizes are bytes.
struct Usage {
  std::optional<double> cpu_seconds;
  double user_seconds = 0;
  double system_seconds = 0;
  Number memory;  ///< Of the step whose tasks had most together, as seff has it.
  /// No less than its fullest node needed, counting the steps that ran side by side.
  Number memory_per_node;
  std::optional<Reading> most_memory;  ///< These four are of one task.
  std::optional<Reading> most_read;
  std::optional<Reading> most_written;
  std::optional<Reading> most_gpu_memory;
  std::map<std::string, uint64_t> gpu_percent_by_node;
  uint64_t most_tasks = 0;

  // Shares of what was reserved; 1 is all.
  std::optional<double> cpu_efficiency;
  std::optional<double> memory_efficiency;
  std::optional<double> time_efficiency;

  static Usage of(const JobRecord& run);
};

}  // namespace steward::jobinfo
