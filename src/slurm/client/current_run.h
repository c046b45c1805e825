#pragma once

#include "core/model/job_run.h"
#include "core/model/money.h"

// What a report from srun needs from the controller. Each function throws if its request fails.
namespace steward::slurm {

/// The job with exactly this id, even if that is also the id of an array. Its `end` is 0.
JobRun load_current_run(uint32_t job_id);

Factor load_usage_factor(const std::string& qos);

}  // namespace steward::slurm
