#pragma once

#include "core/model/drain_reason.h"

namespace steward::health {

/// Drains the node for a failed check. If that takes it out of service for the `limit`th time in 24
/// hours, only an administrator can resume it. Returns a message about the result, or any error.
std::string drain_and_count(const std::string& node, const CheckReason& reason, uint64_t limit,
                            bool owns_empty_reason);

}  // namespace steward::health
