#pragma once

#include <map>

#include "model/cluster.h"

// Questions to the controller. Each is an RPC, and throws if that fails.
namespace steward::slurm {

/// Hidden ones too, and without their node shapes.
Cluster load_partitions();

using ShapesByPartition = std::map<std::string, std::vector<NodeShape>, std::less<>>;
ShapesByPartition load_node_shapes();

std::vector<Reservation> load_reservations();

}  // namespace steward::slurm
