#pragma once

#include <memory>

#include "node/usage/gpu_reading.h"
#include "node/usage/nvml.h"

namespace steward::usage {

/// Reads all GPUs through NVML. Any call may hang for ever. It uses none of the profiling counters
/// of DCGM or CUPTI, which only one program at a time can have.
class GpuReader {
 public:
  /// Throws if the driver does not work.
  explicit GpuReader(nvml::Library library);
  ~GpuReader();
  GpuReader(const GpuReader&) = delete;
  GpuReader& operator=(const GpuReader&) = delete;

  /// What each GPU did since the previous call. The first call gives only their memory.
  std::vector<GpuReading> read();

 private:
  /// What the previous call saw of one GPU or MIG instance.
  struct Previous {
    uint64_t time = 0;  ///< Unix time in microseconds, as NVML's samples have it.
    Number millijoules;
    std::shared_ptr<void> counters;
  };
  struct Instance {
    nvml::Device handle;
    nvml::Device parent;
    std::optional<unsigned> mig_id;
  };

  std::vector<Instance> instances_of(nvml::Device device) const;
  GpuReading read_one(const Instance& gpu, std::string id);
  std::string text_of(const char* function, nvml::Device device) const;
  void read_utilization(nvml::Device device, uint64_t since, GpuReading& reading) const;
  void read_counters(const Instance& gpu, Previous& previous, GpuReading& reading) const;
  void read_processes(nvml::Device device, uint64_t since, GpuReading& reading) const;

  nvml::Library nvml_;
  std::map<std::string, Previous> previous_;
};

}  // namespace steward::usage
