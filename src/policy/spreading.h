#pragma once

#include "policy/draft.h"

namespace steward::policy {

/// With no most nodes given, Slurm may spread even two tasks over two nodes. This gives such a job
/// a maximum if it fits within that, and otherwise leaves it for the rule to refuse.
void keep_from_spreading(Draft& job, uint64_t allowed);

/// Whether this request could let the job spread further than it could before.
bool may_spread_anew(const Draft& job);

}  // namespace steward::policy
