#pragma once

#include "core/model/node_record.h"

// Queries to the controller about nodes and partitions. Each throws if it fails.
namespace steward::slurm {

// Call start_client() before these two.
std::vector<PartitionRecord> load_partition_records();
Inventory load_inventory();

// These two leave each node's partitions empty, which saves an RPC.
NodeRecord load_node_record(std::string name);
std::vector<NodeRecord> load_nodes();

}  // namespace steward::slurm
