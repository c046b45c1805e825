#pragma once

#include "core/model/node_record.h"

// Questions to the controller about nodes and partitions, after start_client(). Each throws if it
// fails.
namespace steward::slurm {

std::vector<PartitionRecord> load_partition_records();
Inventory load_inventory();
/// Without its partitions.
NodeRecord load_node_record(std::string name);

}  // namespace steward::slurm
