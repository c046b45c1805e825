#include "core/model/cluster.h"

#include <algorithm>

namespace steward {

NodeShape Partition::largest_node() const {
  NodeShape most;
  for (const NodeShape& shape : shapes) {
    most = {std::max(most.cpus, shape.cpus), std::max(most.memory, shape.memory),
            std::max(most.gpus, shape.gpus)};
  }
  return most;
}

const Partition* Cluster::find(std::string_view name) const {
  const auto found = std::ranges::find(partitions, name, &Partition::name);
  return found == partitions.end() ? nullptr : &*found;
}

const Partition* Cluster::default_partition() const {
  const auto found = std::ranges::find(partitions, true, &Partition::is_default);
  return found == partitions.end() ? nullptr : &*found;
}

const Partition& Cluster::destination(const Partition& partition) const {
  const Partition* next = &partition;
  // Bounded, since alternates may form a circle.
  for (size_t hops = 0; next != nullptr && hops < partitions.size(); ++hops) {
    if (next->takes_jobs) return *next;
    next = find(next->alternate);
  }
  return partition;  // NOLINT(bugprone-return-const-ref-from-parameter): it is one of ours
}

}  // namespace steward
