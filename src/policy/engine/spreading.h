#pragma once

#include "policy/engine/draft.h"

namespace steward::policy {

/// With no most nodes given, Slurm may spread even two tasks over two nodes. This gives such a job
/// a maximum if it fits within that, and otherwise leaves it for the rule to refuse.
void keep_from_spreading(Draft& job, uint64_t allowed);

/// Whether its most nodes are the user's choice. One that an earlier rule has set may be lowered.
bool has_own_maximum(const Draft& job);

/// Whether this request could let the job spread further than it could before.
bool may_spread_anew(const Draft& job);

/// The same, or let it take more on each node.
bool may_grow_anew(const Draft& job);

}  // namespace steward::policy
