#pragma once

#include "core/model/node_event_columns.h"
#include "server/client/fleet_queries.h"

// Add a column only at the end of its row.
namespace steward {

template <>
inline constexpr auto kColumns<fleet::TimelineQuery> = [] {
  using Row = fleet::TimelineQuery;
  return std::tuple(&Row::nodes, &Row::since, &Row::until);
}();
template <>
inline constexpr auto kColumns<fleet::NodeTotals> = [] {
  using Row = fleet::NodeTotals;
  return std::tuple(&Row::node, &Row::failures, &Row::manual_drains, &Row::seconds_out,
                    &Row::jobs_lost, &Row::xids, &Row::reboots, &Row::reason);
}();
template <>
inline constexpr auto kColumns<fleet::Rollout> = [] {
  using Row = fleet::Rollout;
  return std::tuple(&Row::id, &Row::user, &Row::command, &Row::at_most, &Row::failure_limit,
                    &Row::waiting, &Row::phase, &Row::done, &Row::failed, &Row::skipped,
                    &Row::new_failures, &Row::why_stopped);
}();
template <>
inline constexpr auto kColumns<fleet::FleetStatus::Work> = [] {
  using Row = fleet::FleetStatus::Work;
  return std::tuple(&Row::node, &Row::step, &Row::cause, &Row::began, &Row::is_rolling,
                    &Row::problem);
}();
template <>
inline constexpr auto kColumns<fleet::FleetStatus> = [] {
  using Row = fleet::FleetStatus;
  return std::tuple(&Row::is_enforced, &Row::breaker_tripped, &Row::work, &Row::needing_repair,
                    &Row::quarantined, &Row::rollout, &Row::problem);
}();
template <>
inline constexpr auto kColumns<fleet::FleetRequest> = [] {
  using Row = fleet::FleetRequest;
  return std::tuple(&Row::action, &Row::rollout);
}();

}  // namespace steward
