#pragma once

#include <array>
#include <map>

#include "core/model/node_record.h"

namespace steward::metrics {

/// Counts of CPUs or GPUs. `other` are those that are free on nodes that are out of service.
struct Utilization {
  uint64_t allocated = 0;
  uint64_t idle = 0;
  uint64_t other = 0;

  uint64_t total() const { return allocated + idle + other; }
  Utilization& operator+=(const Utilization& more);
};

Utilization cpus_of(const NodeRecord& node);
/// By type, which may be empty. A GPU is allocated if a job has any share of it.
std::map<std::string, Utilization> gpus_of(const NodeRecord& node);

/// The health check that the drain reason names, or else `other`. Empty unless the node was drained
/// by Steward or NHC.
std::string failing_check(const NodeRecord& node);

/// The nodes, added up. A node in several partitions is counted in each, and once in the totals.
struct NodeSummary {
  std::vector<NodeRecord> nodes;
  std::array<uint64_t, kNodeClassNames.size()> by_class{};
  Utilization cpus;
  uint64_t cpus_in_service = 0;
  Utilization gpus;
  std::map<std::string, Utilization> gpus_by_type;
  std::map<std::string, Utilization> cpus_by_partition;

  /// Nodes in the state FUTURE are left out.
  static NodeSummary of(Inventory inventory);
};

}  // namespace steward::metrics
