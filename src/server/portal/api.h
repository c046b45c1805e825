#pragma once

#include "server/portal/history.h"

// The JSON under /api/v1/.
namespace steward::portal {

std::string cluster_json(const metrics::Snapshot& snapshot);

/// Of users, the eight who had most stay apart.
std::string curves_json(const Graph& graph, const Period& period, Curves curves, bool is_hidden);

}  // namespace steward::portal
