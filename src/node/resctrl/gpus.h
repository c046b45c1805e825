#pragma once

#include <set>

#include "core/base/text.h"

namespace steward::resctrl {

/// Which sockets a node's GPUs are on.
class GpuLayout {
 public:
  /// From what `slurmd -G` prints, which has gres.conf and autodetection merged as Slurm does it.
  GpuLayout(std::string_view report, uint64_t sockets, uint64_t cores);

  size_t types() const { return types_.size(); }

  /// By their indexes. One of unknown place counts on every socket.
  uint64_t most_on_a_socket(const std::set<uint64_t>& gpus) const;

 private:
  uint64_t sockets_;
  std::vector<std::set<uint64_t>> sockets_of_;  ///< Empty where unknown.
  std::set<std::string> types_;
};

/// From `gpu:a100:2(IDX:0,2),gpu:v100:1(IDX:3)`, or `shard:2(0/2,2/2)` with a share of each device.
std::set<uint64_t> gpu_indexes_in(std::string_view gres);

}  // namespace steward::resctrl
