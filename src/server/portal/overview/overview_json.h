#pragma once

#include "core/base/json_writer.h"
#include "server/portal/overview/history.h"

// The JSON of /api/v1/cluster and /api/v1/history.
namespace steward::portal {

/// The members of its object.
void write_node(const NodeRecord& node, JsonWriter& json);

std::string cluster_json(const metrics::Snapshot& snapshot);

/// In the graph of users, the eight with most cores are named, and the others are added up.
std::string curves_json(const Graph& graph, const Period& period, Curves curves, bool is_hidden);

}  // namespace steward::portal
