#pragma once

#include "core/model/job_id.h"

namespace steward::torque {

/// Returns when all parts of the job have ended, however long the controller is away. Gives the
/// highest of their exit statuses, or nullopt if the controller did not show how one ended.
std::optional<int> wait_for(const JobId& id);

}  // namespace steward::torque
