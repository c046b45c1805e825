#pragma once

#include "core/model/job_id.h"

namespace steward::torque {

/// Waits until all parts of the job have ended, even while the controller is unreachable. Returns
/// their highest exit status, or nullopt if the controller no longer has the job.
std::optional<int> wait_for(const JobId& id);

}  // namespace steward::torque
