#pragma once

#include "policy/engine/policy.h"

namespace steward::policy {

/// The first violation of a rule by a request. For a new job, that is any violation in any of its
/// partitions. For an update, it is only one that the update introduces or makes worse.
std::optional<Violation> find_violation(const ConfiguredRule& rule, const Request& request,
                                        const Job& job);

}  // namespace steward::policy
