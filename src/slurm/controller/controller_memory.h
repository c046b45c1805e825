#pragma once

#include <memory>
#include <vector>

#include "core/model/cluster.h"
#include "slurm/api/api.h"

// What a client gets from slurmctld by an RPC, for a plugin inside it. These make no RPC and wait
// for nothing, so call them only on the thread that Slurm has called the plugin on: it holds the
// locks that they need. They throw if this Slurm does not export what they use.
namespace steward::slurm {

template <class Message>
using Owned = std::unique_ptr<Message, void (*)(Message*)>;

Owned<partition_info_msg_t> partitions_in_memory();
Owned<reserve_info_msg_t> reservations_in_memory();
/// The message has no record if there is no such job.
Owned<job_info_msg_t> job_in_memory(uint32_t job_id);

/// For each of these partitions, each kind of node that it has, whatever the nodes' state.
std::vector<std::vector<NodeShape>> node_shapes_in_memory(const partition_info_msg_t& partitions);

/// Changes when a node is added, deleted or defined anew, but not when one is allocated.
size_t hash_of_node_definitions();

}  // namespace steward::slurm
