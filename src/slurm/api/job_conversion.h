#pragma once

#include "core/model/job_record.h"
#include "slurm/api/api.h"

// From the controller's information about a job to our own types.
namespace steward::slurm {

/// The record has no `request` and no `cpus_by_node`.
JobRecord to_job_record(const job_info_t& job, UnixTime now);

/// What the job asks for. It has no `array_inx`; see JobRecord::tasks.
JobSpec request_of(const job_info_t& job);

/// In a federation, the cluster that took a job keeps this record while another one has it.
bool is_on_a_sibling(const job_info_t& job);

}  // namespace steward::slurm
