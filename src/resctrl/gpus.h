#pragma once

#include <set>

#include "base/text.h"

namespace steward::resctrl {

/// Which sockets a node's GPUs are on.
class GpuLayout {
 public:
  /// From what `slurmd -G` prints, which has gres.conf and autodetection merged as Slurm does it.
  GpuLayout(std::string_view report, uint64_t sockets, uint64_t cores);

  /// By their indexes. One of unknown place counts on every socket.
  uint64_t most_on_a_socket(const std::set<uint64_t>& gpus) const;

 private:
  uint64_t sockets_;
  std::vector<std::set<uint64_t>> sockets_of_;  ///< Empty where unknown.
};

}  // namespace steward::resctrl
