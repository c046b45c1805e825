#include "node/usage/gpu_reading.h"

namespace steward::usage {

GpuReading share_of(const GpuReading& gpu, const std::vector<uint32_t>& own,
                    const std::vector<uint32_t>& others) {
  GpuReading share{.id = gpu.id,
                   .uuid = gpu.uuid,
                   .model = gpu.model,
                   .is_continuous = gpu.is_continuous,
                   .memory_size = gpu.memory_size};
  double busy = 0;
  uint64_t memory = 0;
  bool is_any_busy = false;
  bool is_stranger_busy = false;
  for (const GpuReading::Process& process : gpu.processes) {
    is_any_busy = is_any_busy || process.peak > 0;
    if (contains(own, process.pid)) {
      busy += process.busy;
      share.peak = std::max(share.peak, process.peak);
      memory += process.memory.value_or(0);
    } else if (process.peak > 0 && !contains(others, process.pid)) {
      is_stranger_busy = true;  // It is an MPS server, or a process that has just ended.
    }
  }
  const bool is_unused = gpu.busy && gpu.peak == 0;
  if (is_unused || (gpu.knows_processes_busy && is_any_busy && !is_stranger_busy))
    share.busy = std::min(busy, 1.0);
  if (gpu.knows_processes_memory) share.memory = memory;
  return share;
}

}  // namespace steward::usage
