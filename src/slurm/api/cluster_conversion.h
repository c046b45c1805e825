#pragma once

#include "core/model/cluster.h"
#include "slurm/api/api.h"

// From Slurm's public structures to ours, wherever they were read.
namespace steward::slurm {

/// Without the shapes of the nodes.
Cluster to_cluster(const partition_info_msg_t& partitions, const slurm_conf_t& conf);

NodeShape to_shape(uint64_t cpus, uint64_t sockets, uint64_t cores_per_socket, uint64_t memory,
                   const char* gres);

std::vector<Reservation> to_reservations(const reserve_info_msg_t& reservations,
                                         const partition_info_msg_t& partitions);

}  // namespace steward::slurm
