#pragma once

#include "core/model/recent_use.h"
#include "server/client/usage_queries.h"
#include "server/usage/visible_runs.h"

// Sums over the recorded runs.
namespace steward::usage {

/// Without the currency. A run with several nodes counts on each with an equal share.
WasteRanking rank_waste(Store& store, RunFilter filter, const WasteQuery& query,
                        const AccountTree& accounts);

/// For each user and name with at least three measured, completed runs since that time, and none
/// that ran out of memory or time.
RecentUses recent_uses(Store& store, UnixTime since);

using WasteByRun = std::map<std::pair<uint32_t, UnixTime>, Waste>;
WasteByRun stored_waste(Store& store, std::span<const JobRecord> runs);

}  // namespace steward::usage
