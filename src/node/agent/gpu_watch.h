#pragma once

#include "core/os/process.h"
#include "node/health/gpu_facts.h"

namespace steward::agent {

/// Keeps the GpuSnapshot current. NVML is open in a child process, because it may hang, and
/// because a GPU cannot be reset while any process has it open.
class GpuWatch {
 public:
  explicit GpuWatch(const std::string& node) : node_(node), snapshot_(node) {}

  /// Starts or stops the child. Returns true if the child has failed or hangs.
  bool update(bool may_open_gpus);

  /// What the child runs. It returns only by throwing.
  [[noreturn]] static void keep_reading(const std::string& node);

 private:
  void stop();

  std::string node_;
  health::GpuSnapshot snapshot_;
  std::optional<Child> child_;
  Clock::time_point started_;
  Clock::time_point next_start_;
};

}  // namespace steward::agent
