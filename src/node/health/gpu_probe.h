#pragma once

#include "node/health/gpu_facts.h"
#include "node/usage/nvml.h"

namespace steward::health {

/// Asks NVML for GpuFacts. Any call may hang for ever. An error that shows a fault of a GPU or of
/// its driver is thrown as a Failure.
class GpuProbe {
 public:
  enum class Detail : uint8_t { count, memory, all };

  GpuProbe();

  /// With `may_save`, this reading counts for `slow_minutes` from now on.
  Gpus read(Detail detail, bool may_save) const;

 private:
  struct Gpu {
    unsigned index;
    nvml::Device handle;
  };

  void read_memory(Gpu gpu, GpuFacts& facts) const;
  void read_state(Gpu gpu, GpuFacts& facts) const;
  void read_links(Gpu gpu, GpuFacts& facts) const;
  /// False if there is no answer, as for a feature that this driver or GPU does not have.
  template <class... Args>
  bool ask(Gpu gpu, const char* function, Args... args) const;
  void throw_if_fault(int result, std::string_view subject) const;
  void require(int result, std::string_view subject) const;

  nvml::Library library_;
};

}  // namespace steward::health
