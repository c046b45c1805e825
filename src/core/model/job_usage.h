#pragma once

#include <map>

#include "core/model/job_record.h"

namespace steward {

/// What a run used, over all its steps. Whatever Slurm did not measure is nullopt. Sizes are bytes.
struct JobUsage {
  std::optional<double> cpu_seconds;
  double user_seconds = 0;
  double system_seconds = 0;
  /// The most that steps which ran at the same time had together, each at its own peak.
  Number memory;
  Number memory_per_node;  ///< The same for its fullest node.
  Number memory_of_largest_step;
  bool memory_includes_cache = false;
  std::optional<Reading> most_memory;  ///< These four are of one task.
  std::optional<Reading> most_read;
  std::optional<Reading> most_written;
  std::optional<Reading> most_gpu_memory;
  std::map<std::string, uint64_t> gpu_percent_by_node;
  uint64_t most_tasks = 0;

  // What is missing from the figures above, which are then too low.
  Strings steps_without_cpu;
  Strings steps_without_memory;
  Strings steps_without_gpu;
  uint64_t nodes_without_steps = 0;

  // Shares of what was reserved; 1 is all.
  std::optional<double> cpu_efficiency;
  std::optional<double> memory_efficiency;
  std::optional<double> time_efficiency;

  static JobUsage of(const JobRecord& run);
};

}  // namespace steward
