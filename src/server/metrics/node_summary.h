#pragma once

#include <array>
#include <map>

#include "core/model/node_record.h"

namespace steward::metrics {

/// Of CPUs or GPUs. `other` are the unallocated ones of nodes that are out of service.
struct Share {
  uint64_t allocated = 0;
  uint64_t idle = 0;
  uint64_t other = 0;

  uint64_t total() const { return allocated + idle + other; }
  Share& operator+=(const Share& more);
};

Share cpus_of(const NodeRecord& node);
/// The type is empty if they have none. A GPU is allocated if a job has any share of it.
std::map<std::string, Share> gpus_of(const NodeRecord& node);

/// The name of the health check that its reason blames, or else `other`. Empty unless it was
/// drained by Steward or NHC.
std::string failing_check(const NodeRecord& node);

/// The nodes, added up. One in several partitions is counted in each, and once in the totals.
struct NodeCensus {
  std::vector<NodeRecord> nodes;
  std::array<uint64_t, kNodeClassNames.size()> by_class{};
  Share cpus;
  uint64_t cpus_in_service = 0;
  Share gpus;
  std::map<std::string, Share> gpus_by_type;
  std::map<std::string, Share> cpus_by_partition;

  /// Nodes that slurm.conf only foresees are left out.
  static NodeCensus of(Inventory inventory);
};

}  // namespace steward::metrics
