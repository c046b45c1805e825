#pragma once

#include "policy/engine/draft.h"

namespace steward::policy {

/// Without a maximum node count, Slurm may spread even two tasks over two nodes. This sets a
/// maximum if the job fits within it, and otherwise leaves the job for the rule to refuse.
void keep_from_spreading(Draft& job, uint64_t allowed);

/// Whether the user chose the maximum node count. A maximum that an earlier rule set may be
/// lowered.
bool has_own_maximum(const Draft& job);

/// Whether this request could let the job spread further than it could before.
bool may_spread_further(const Draft& job);

/// Whether this request could let the job spread further, or take more on each node.
bool may_grow_further(const Draft& job);

}  // namespace steward::policy
