#pragma once

#include "policy/engine/policy.h"

namespace steward::policy {

/// What a rule holds against a request. For a new job, that is whatever is wrong with it in any of
/// its partitions; for an update, only what the update brings in or makes worse.
std::optional<Objection> find_objection(const ConfiguredRule& rule, const Request& request,
                                        const Job& job);

}  // namespace steward::policy
