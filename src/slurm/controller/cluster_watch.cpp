#include "slurm/controller/cluster_watch.h"

#include <utility>
#include "core/base/error.h"
#include "slurm/api/cluster_conversion.h"
#include "slurm/controller/controller_memory.h"
#include "slurm/controller/internals.h"

namespace steward::slurm {
namespace {

std::shared_ptr<const Cluster> read_cluster() {
  const auto partitions = partitions_in_memory();
  auto cluster = std::make_shared<Cluster>(to_cluster(*partitions, *internals().conf));
  for (size_t i = 0; std::vector<NodeShape> & shapes : node_shapes_in_memory(*partitions))
    cluster->partitions[i++].shapes = std::move(shapes);
  return cluster;
}

std::shared_ptr<const std::vector<Reservation>> read_reservations() {
  return std::make_shared<std::vector<Reservation>>(
      to_reservations(*reservations_in_memory(), *partitions_in_memory()));
}

}  // namespace

std::shared_ptr<const Cluster> ClusterWatch::cluster() {
  const Internals& slurm = internals();
  if (!slurm.can_read_cluster) throw Error("this Slurm does not show its partitions to a plugin");
  const std::lock_guard lock(mutex_);
  if (partitions_stamp_.may_have_changed(*slurm.last_part_update)) cluster_.reset();
  // The node stamp changes with every job that starts, and the partition stamp does not change when
  // a node is added. So the node definitions are compared.
  if (nodes_stamp_.may_have_changed(*slurm.last_node_update)) {
    const size_t hash = hash_of_node_definitions();
    if (std::exchange(nodes_hash_, hash) != hash) cluster_.reset();
  }
  if (!cluster_) {
    reservations_.reset();
    cluster_ = read_cluster();
  }
  return cluster_;
}

std::shared_ptr<const std::vector<Reservation>> ClusterWatch::reservations() {
  const std::lock_guard lock(mutex_);
  if (reservations_stamp_.may_have_changed(*internals().last_resv_update)) reservations_.reset();
  if (!reservations_) reservations_ = read_reservations();
  return reservations_;
}

}  // namespace steward::slurm
