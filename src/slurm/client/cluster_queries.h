#pragma once

#include <map>

#include "core/model/accounting.h"
#include "core/model/cluster.h"

// Questions to the controller. Each is an RPC, and throws if that fails.
namespace steward::slurm {

/// Hidden ones too, and without their node shapes.
Cluster load_partitions();

using ShapesByPartition = std::map<std::string, std::vector<NodeShape>, std::less<>>;
ShapesByPartition load_node_shapes();

std::vector<Reservation> load_reservations();

/// Adds what the controller has in its memory of one user, and of each QOS.
void load_accounting(const std::string& user, Accounting& accounting);

/// What a script would see of ones that only a file describes.
ScriptFields as_scripts_see(const Partition& partition);
ScriptFields as_scripts_see(const Reservation& reservation);

}  // namespace steward::slurm
