#pragma once

#include "core/base/json_row.h"
#include "core/model/node_event.h"

// These rows are stored. Add a column only at the end of its row.
namespace steward {

template <>
inline constexpr auto kColumns<NodeEvent> =
    std::tuple(&NodeEvent::node, &NodeEvent::time, &NodeEvent::kind, &NodeEvent::text,
               &NodeEvent::fault, &NodeEvent::user);
template <>
inline constexpr auto kColumns<NodeOrder> =
    std::tuple(&NodeOrder::id, &NodeOrder::kind, &NodeOrder::command);
template <>
inline constexpr auto kColumns<NodeOrder::Result> = std::tuple(
    &NodeOrder::Result::order, &NodeOrder::Result::exit_code, &NodeOrder::Result::last_line);
template <>
inline constexpr auto kColumns<FleetReport> =
    std::tuple(&FleetReport::node, &FleetReport::events, &FleetReport::result);

}  // namespace steward
