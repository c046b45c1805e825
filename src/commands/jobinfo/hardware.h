#pragma once

#include "core/model/job_history.h"
#include "core/model/node_record.h"

// What a job's record does not say about its nodes.
namespace steward::jobinfo {

/// Sets each run's `cpus_per_core` and `why_no_gpu_data`. `nodes` is empty if the controller did
/// not show them.
void add_hardware(JobHistories& jobs, const std::vector<NodeRecord>& nodes);

/// A GPU type with a MIG profile in its name, such as `1g.10gb` or `nvidia_a100_3g.20gb`.
bool is_mig_type(std::string_view type);

}  // namespace steward::jobinfo
