#include "slurm/cluster_watch.h"

#include "slurm/internals.h"

namespace steward::slurm {

using namespace std::chrono_literals;

ClusterWatch::ClusterWatch()
    : cluster_(internals().last_part_update),
      reservations_(internals().last_resv_update),
      worker_("steward-cluster", [this] { return renew(); }) {}

Cluster ClusterWatch::with_shapes(Cluster cluster) const {
  for (Partition& partition : cluster.partitions) {
    const auto found = shapes_.find(partition.name);
    partition.are_shapes_known = found != shapes_.end();
    if (partition.are_shapes_known) partition.shapes = found->second;
  }
  return cluster;
}

Milliseconds ClusterWatch::renew() {
  if (cluster_.renew([&] { return with_shapes(load_partitions()); })) shapes_due_ = Clock::now();
  reservations_.renew(load_reservations);
  // Until the second is over each job needs a fetch of its own, and must not queue behind the
  // nodes.
  if (cluster_.is_stale()) return 50ms;

  if (shapes_due_ && Clock::now() >= *shapes_due_) {
    shapes_ = load_node_shapes();
    cluster_.amend([&](const Cluster& cluster) { return with_shapes(cluster); });
    shapes_due_ = Clock::now() + 10min;
  }
  return shapes_due_ ? 500ms : 100ms;
}

}  // namespace steward::slurm
