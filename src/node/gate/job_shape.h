#pragma once

#include "node/gate/job.h"
#include "node/resctrl/placement.h"

namespace steward::node {

/// Reads the prolog's variables, and queries the controller only for what they lack. If that query
/// fails, the job is assumed to share its node.
resctrl::JobShape shape_of(const Job& job, bool needs_qos);

/// Clears the cache of GPU layouts. Called when slurmd starts.
void forget_gpu_layouts();

}  // namespace steward::node
