#pragma once

#include <map>

#include "core/model/accounting.h"
#include "core/model/cluster.h"

// Queries to the controller. Each is an RPC, and throws if that fails.
namespace steward::slurm {

/// Includes hidden partitions. The node shapes are left empty.
Cluster load_partitions();

using ShapesByPartition = std::map<std::string, std::vector<NodeShape>, std::less<>>;
ShapesByPartition load_node_shapes();

std::vector<Reservation> load_reservations();

/// Adds the controller's cached records for one user and for every QOS.
void load_accounting(const std::string& user, Accounting& accounting);

/// The fields that a script sees of a partition or reservation that a test file describes.
ScriptFields as_scripts_see(const Partition& partition);
ScriptFields as_scripts_see(const Reservation& reservation);

}  // namespace steward::slurm
