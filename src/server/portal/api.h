#pragma once

#include "server/portal/history.h"

// The JSON under /api/v1/.
namespace steward::portal {

std::string cluster_json(const metrics::Snapshot& snapshot);

/// In the graph of users, the eight with most cores are named, and the others are added up.
std::string curves_json(const Graph& graph, const Period& period, Curves curves, bool is_hidden);

}  // namespace steward::portal
