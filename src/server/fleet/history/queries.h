#pragma once

#include "core/store/store.h"
#include "server/client/fleet_queries.h"

namespace steward::fleet {

/// The oldest first. An empty `node` means all nodes.
std::vector<NodeEvent> read_timeline(Store& store, const std::string& node, UnixTime since,
                                     UnixTime until);

/// The events that show a fault of a node, and not of an application.
std::vector<NodeEvent> read_faults(Store& store, const std::string& node, UnixTime since,
                                   UnixTime until);

std::vector<NodeTotals> rank_nodes(Store& store, UnixTime since, UnixTime now);

}  // namespace steward::fleet
