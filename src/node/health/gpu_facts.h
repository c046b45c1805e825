#pragma once

#include "core/base/duration.h"
#include "core/base/text.h"

namespace steward::health {

/// What NVML says about one GPU. A value that the GPU or its driver lacks is 0, or nullopt.
struct GpuFacts {
  enum class Repair : uint8_t { none, row_pending, page_pending, failed };
  enum class Fabric : uint8_t { none, ready, waiting, failed };
  static constexpr std::chrono::minutes kSlowdownWindow{10};

  std::optional<uint64_t> uncorrected_errors;  ///< Since the driver was loaded.
  Repair memory_repair = Repair::none;

  std::string model;
  bool has_mig = false;
  unsigned recovery_action = 0;
  bool is_slow = false;
  uint64_t slow_minutes = 0;
  unsigned pcie_width = 0;
  unsigned widest_pcie = 0;
  uint64_t active_nvlinks = 0;
  uint64_t nvlink_recoveries = 0;
  uint64_t nvlink_crc_errors = 0;
  Fabric fabric = Fabric::none;
  std::vector<unsigned> processes;
};

using Gpus = std::vector<GpuFacts>;

/// The latest facts, which steward-agent keeps in a file. NVML takes up to seconds to start, and a
/// check that finds this file does not need it.
class GpuSnapshot {
 public:
  static constexpr std::chrono::seconds kInterval{10};

  explicit GpuSnapshot(const std::string& node);

  /// Nullopt if there is none, or if the agent has missed a reading.
  std::optional<Gpus> read() const;
  void write(const Gpus& gpus) const;
  void remove() const;

  /// The agent reads the GPUs only after a check has needed them.
  void request() const;
  bool is_requested() const;

 private:
  std::string path_;
};

}  // namespace steward::health
