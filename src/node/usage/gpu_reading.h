#pragma once

#include "core/model/node_report.h"

namespace steward::usage {

/// What one GPU or MIG instance did between two samples. Shares are from 0 to 1.
struct GpuReading {
  struct Process {
    uint32_t pid = 0;
    double busy = 0;
    double peak = 0;
    Number memory;
  };

  std::string id;  ///< As in GpuUse.
  std::string uuid;
  std::string model;
  std::optional<double> busy;
  double peak = 0;
  bool is_continuous = false;  ///< These two cover all of the time, so no burst of work is missed.
  std::optional<double> sm;
  std::optional<double> tensor;
  Number memory;
  Number memory_size;
  std::optional<double> joules;
  std::optional<double> watts;

  std::vector<Process> processes;
  bool knows_processes_busy = false;
  bool knows_processes_memory = false;
};

/// All of a node's GPUs.
struct GpuRound {
  Span time;  ///< By the steady clock.
  std::vector<GpuReading> gpus;
  /// The id for each of Slurm's indexes. It is empty for a device that NVML does not have.
  Strings ids_by_index;
};

/// The part of a shared GPU's use that is due to the processes in `own`. `others` are those of the
/// other jobs that have this GPU. What cannot be divided among processes is left unknown.
GpuReading share_of(const GpuReading& gpu, const std::vector<uint32_t>& own,
                    const std::vector<uint32_t>& others);

}  // namespace steward::usage
