#pragma once

#include "slurm/api/api.h"

// Use these in place of libslurm's own functions. In most releases those forget a few texts of each
// record, such as a job's AdminComment. A daemon that reads the queue again and again would leak
// gigabytes a day.
namespace steward::slurm {

void free_jobs(job_info_msg_t* jobs);
void free_nodes(node_info_msg_t* nodes);
void free_partitions(partition_info_msg_t* partitions);
void free_reservations(reserve_info_msg_t* reservations);

}  // namespace steward::slurm
