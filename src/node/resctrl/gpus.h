#pragma once

#include <set>

#include "core/base/text.h"

namespace steward::resctrl {

/// Which sockets a node's GPUs are on.
class GpuLayout {
 public:
  /// `report` is the output of `slurmd -G`, in which Slurm has merged gres.conf and autodetection.
  GpuLayout(std::string_view report, uint64_t sockets, uint64_t cores);

  size_t types() const { return types_.size(); }

  /// `gpus` are indexes. A GPU whose socket is unknown counts on every socket.
  uint64_t most_on_a_socket(const std::set<uint64_t>& gpus) const;

 private:
  uint64_t sockets_;
  std::vector<std::set<uint64_t>> sockets_of_;  ///< Empty where unknown.
  std::set<std::string> types_;
};

/// From `gpu:a100:2(IDX:0,2),gpu:v100:1(IDX:3)`, or `shard:2(0/2,2/2)` with a share of each device.
std::set<uint64_t> gpu_indexes_in(std::string_view gres);

}  // namespace steward::resctrl
