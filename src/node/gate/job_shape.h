#pragma once

#include "node/gate/job.h"
#include "node/resctrl/choice.h"

namespace steward::node {

/// In a prolog, from slurmd's variables. It asks the controller only for what they lack; if that
/// fails, the job counts as one that shares its node.
resctrl::JobShape shape_of(const Job& job, bool needs_qos);

/// For when slurmd starts.
void forget_gpu_layouts();

}  // namespace steward::node
