#pragma once

#include <map>

#include "core/model/measurement.h"

namespace steward {

/// What a run used, over all its steps. Whatever Slurm did not measure is nullopt. Sizes are bytes.
struct JobUsage {
  std::optional<double> cpu_seconds;
  double user_seconds = 0;
  double system_seconds = 0;
  /// The largest sum of the peaks of steps that ran at the same time.
  Number memory;
  Number memory_per_node;  ///< The same for the node with the highest use.
  Number memory_of_largest_step;
  bool memory_includes_cache = false;
  std::optional<Reading> most_memory;  ///< These four are maximums over single tasks.
  std::optional<Reading> most_read;
  std::optional<Reading> most_written;
  std::optional<Reading> most_gpu_memory;
  std::map<std::string, uint64_t> gpu_percent_by_node;

  // What is missing from the figures above, which are then too low.
  Strings steps_without_cpu;
  Strings steps_without_memory;
  Strings steps_without_gpu;
  uint64_t nodes_without_steps = 0;

  // Fractions of the reserved amount; 1 is 100%.
  std::optional<double> cpu_efficiency;
  std::optional<double> memory_efficiency;
  std::optional<double> time_efficiency;

  bool is_from_agent = false;  ///< The CPU time and the memory are.

  static JobUsage of(const JobRecord& run);
  /// Replaces Slurm's figures with those that the agents have measured completely.
  void prefer(const Measurement& measured, const JobRecord& run);
};

}  // namespace steward
