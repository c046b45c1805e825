#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/model/cluster.h"
#include "slurm/api/api.h"

// What a client gets from slurmctld by an RPC, for a plugin inside it. These make no RPC and wait
// for nothing, so call them only on a thread that holds Slurm's locks, such as the one that Slurm
// has called the plugin on. They throw if this Slurm does not export what they use.
namespace steward::slurm {

template <class Message>
using Owned = std::unique_ptr<Message, void (*)(Message*)>;

Owned<partition_info_msg_t> partitions_in_memory();
Owned<reserve_info_msg_t> reservations_in_memory();
/// The message has no record for a job that does not exist, or that has another owner.
Owned<job_info_msg_t> jobs_in_memory(std::span<const uint32_t> ids,
                                     std::optional<uint32_t> owner = {});

/// The id of one of slurmctld's own records of a job.
uint32_t id_of_record(const void* record);
std::vector<uint32_t> all_job_ids();

/// For each of these partitions, each kind of node that it has, whatever the nodes' state.
std::vector<std::vector<NodeShape>> node_shapes_in_memory(const partition_info_msg_t& partitions);

/// Changes when a node is added, deleted or defined anew, but not when one is allocated.
size_t hash_of_node_definitions();

}  // namespace steward::slurm
