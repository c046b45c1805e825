#pragma once

#include "slurm/cluster_queries.h"
#include "slurm/snapshot.h"

namespace steward::slurm {

/// slurmctld's partitions and reservations, for a plugin inside it. A plugin cannot read them
/// directly and must not make an RPC under Slurm's locks, so a thread asks when they have changed.
class ClusterWatch {
 public:
  ClusterWatch();

  /// Current, or null. Call these only while Slurm holds its partition and node locks.
  std::shared_ptr<const Cluster> cluster(Milliseconds patience) {
    return cluster_.get(worker_, patience);
  }
  std::shared_ptr<const std::vector<Reservation>> reservations(Milliseconds patience) {
    return reservations_.get(worker_, patience);
  }

 private:
  [[gnu::cold]] Milliseconds renew();
  Cluster with_shapes(Cluster cluster) const;

  Snapshot<Cluster> cluster_;
  Snapshot<std::vector<Reservation>> reservations_;
  /// Slurm's stamp for nodes moves with every job, so shapes are renewed with the partitions and
  /// by the clock.
  ShapesByPartition shapes_;
  std::optional<Clock::time_point> shapes_due_;
  Worker worker_;
};

}  // namespace steward::slurm
