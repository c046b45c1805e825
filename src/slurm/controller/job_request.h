#pragma once

#include "core/model/request.h"
#include "slurm/api/api.h"

// From a job descriptor to a Request. The controller and the workbench both use these.
namespace steward::slurm {

void read_submission(const job_desc_msg_t& job, uint32_t sender, Request& request);

/// Reads the changes, but not the job that they are for.
void read_update(const job_desc_msg_t& changes, uint32_t sender, Request& request);
/// Adds the job as it is now, from a descriptor that was made from it.
void read_job_before(const job_desc_msg_t& changes, const job_desc_msg_t& job, uint32_t job_id,
                     JobKind kind, Request& request);

}  // namespace steward::slurm
