#pragma once

#include "node/health/runner.h"

namespace steward::health {

/// Drains the node for a failed check. If that takes it out of service too often in 24 hours, only
/// an administrator can resume it. Returns a message about the result, or any error.
std::string drain_and_count(const Run& run, const CheckReason& reason, bool owns_empty_reason);

}  // namespace steward::health
