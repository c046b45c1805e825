#pragma once

#include <ctime>
#include <memory>
#include <mutex>
#include <optional>

#include "core/model/cluster.h"

namespace steward::slurm {

/// Detects changes from one of Slurm's time stamps, which have a resolution of one second.
class ChangeStamp {
 public:
  /// True the first time, whenever the stamp has moved, and again after every call that was made
  /// within the stamp's second: another change in that second would leave no trace.
  bool may_have_changed(time_t stamp) {
    if (seen_ == stamp) return false;
    seen_ = stamp == std::time(nullptr) ? std::nullopt : std::optional(stamp);
    return true;
  }

 private:
  std::optional<time_t> seen_;
};

/// slurmctld's partitions, nodes and reservations, for a plugin inside it. They are read from its
/// memory when they have changed, so a copy is always current. Call this only on a thread that
/// holds Slurm's locks. It throws if this Slurm does not show them.
class ClusterWatch {
 public:
  std::shared_ptr<const Cluster> cluster();
  /// Call cluster() first, as the partitions that a reservation closes depend on it.
  std::shared_ptr<const std::vector<Reservation>> reservations();

 private:
  std::mutex mutex_;
  ChangeStamp partitions_stamp_;
  ChangeStamp nodes_stamp_;
  ChangeStamp reservations_stamp_;
  std::optional<size_t> nodes_hash_;
  std::shared_ptr<const Cluster> cluster_;
  std::shared_ptr<const std::vector<Reservation>> reservations_;
};

}  // namespace steward::slurm
