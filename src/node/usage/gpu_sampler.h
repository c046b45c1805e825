#pragma once

#include <memory>

#include "node/usage/gpu_reading.h"

namespace steward::usage {

/// Reads the GPUs on a thread of its own, because NVML can hang. No call here waits for that
/// thread, and neither does the destructor.
class GpuSampler {
 public:
  explicit GpuSampler(std::string node);
  ~GpuSampler();
  GpuSampler(const GpuSampler&) = delete;
  GpuSampler& operator=(const GpuSampler&) = delete;

  /// Asks for a round. NVML is loaded for the first, so a node whose jobs have no GPUs never does.
  void request();
  /// Has NVML closed until the next request, because a GPU that is open cannot be reset.
  void release();
  /// The rounds that have ended since the previous call.
  std::vector<GpuRound> take();

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace steward::usage
