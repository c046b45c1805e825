#include "server/fleet/history/queries.h"

#include <map>

#include "core/os/unix_users.h"
#include "server/fleet/history/outages.h"
#include "server/fleet/reasons.h"

namespace steward::fleet {
namespace {

using EventKind = NodeEvent::Kind;

NodeEvent beginning_of(const NodeOutage& outage) {
  NodeEvent event{outage.node, outage.began, outage.is_down ? EventKind::down : EventKind::drain,
                  outage.reason};
  const Origin origin = origin_of(outage.reason);
  if (origin == Origin::failure && !outage.reason.starts_with(kRepairPrefix))
    event.fault = CheckReason::read(outage.reason).value_or(CheckReason()).fault;
  if (origin == Origin::person) event.user = std::to_string(outage.reason_uid);
  return event;
}

std::vector<NodeEvent> events_of(const std::vector<NodeOutage>& outages) {
  std::vector<NodeEvent> events;
  for (size_t index = 0; index < outages.size(); ++index) {
    const NodeOutage& outage = outages[index];
    const NodeOutage* previous =
        index > 0 && is_continued_by(outages[index - 1], outage) ? &outages[index - 1] : nullptr;
    // A repair has events of its own.
    if (previous == nullptr ||
        (!outage.reason.starts_with(kRepairPrefix) &&
         (outage.reason != previous->reason || (outage.is_down && !previous->is_down))))
      events.push_back(beginning_of(outage));
    if (outage.ended != 0 &&
        (index + 1 == outages.size() || !is_continued_by(outage, outages[index + 1])))
      events.push_back({outage.node, outage.ended, EventKind::resume});
  }
  return events;
}

std::vector<NodeEvent> stored_events(Store& store, const std::string& node, UnixTime since,
                                     UnixTime until, FaultClass least) {
  Store::Values values{store.cluster(), since, until, static_cast<int64_t>(least)};
  if (!node.empty()) values.emplace_back(node);
  const Store::Rows rows = store.query(
      fmt::format("SELECT node, time, kind, text, fault FROM fleet_events "
                  "WHERE cluster = ? AND time BETWEEN ? AND ? AND fault >= ? {} ORDER BY time, id",
                  node.empty() ? "" : "AND node = ?"),
      values);
  std::vector<NodeEvent> events;
  while (rows->next())
    events.push_back({rows->text(0), rows->integer(1), static_cast<EventKind>(rows->integer(2)),
                      rows->text(3), static_cast<FaultClass>(rows->integer(4))});
  return events;
}

/// Within one second, a cause comes before its effect.
int rank_in_a_second(EventKind kind) {
  using enum NodeEvent::Kind;
  constexpr std::array kOrder{reboot, xid, check, black_hole, drain, down, lost_job};
  return kind == resume ? 100 : static_cast<int>(std::ranges::find(kOrder, kind) - kOrder.begin());
}

std::vector<NodeEvent> all_events(Store& store, const std::string& node, UnixTime since,
                                  UnixTime until, FaultClass least) {
  std::vector<NodeEvent> events = stored_events(store, node, since, until, least);
  std::ranges::move(events_of(read_outages(store, node, since, until)), std::back_inserter(events));
  std::multimap<std::pair<UnixTime, int>, NodeEvent> sorted;
  for (NodeEvent& event : events) {
    if (event.fault >= least && event.time >= since && event.time <= until)
      sorted.emplace(std::pair(event.time, rank_in_a_second(event.kind)), std::move(event));
  }
  events.clear();
  for (auto& [place, event] : sorted) events.push_back(std::move(event));
  return events;
}

/// A node is resumed for its tests while its repair goes on.
bool is_same_repair(Store& store, const NodeOutage& earlier, const NodeOutage& later) {
  if (earlier.node != later.node || !earlier.reason.starts_with(kRepairPrefix)) return false;
  const Store::Rows ending = store.query(
      "SELECT text, time FROM fleet_events WHERE cluster = ? AND node = ? AND kind = ? AND time >= "
      "? "
      "AND (text IN (?, ?, ?) OR text LIKE ?) ORDER BY time, id LIMIT 1",
      {store.cluster(), earlier.node, static_cast<int64_t>(EventKind::repair), earlier.began,
       std::string(kRepairDone), std::string(kRepairGivenBack), std::string(kRepairTakenOver),
       fmt::format("{}%", kRepairFailed)});
  return ending->next() &&
         (ending->text(0).starts_with(kRepairFailed) || ending->integer(1) > later.began);
}

void add_outages(Store& store, UnixTime since, UnixTime now,
                 std::map<std::string, NodeTotals>& all) {
  const NodeOutage* previous = nullptr;
  bool has_failed = false;
  for (const std::vector<NodeOutage> outages = read_outages(store, "", since, now);
       const NodeOutage& outage : outages) {
    NodeTotals& totals = all[outage.node];
    const bool continues = previous != nullptr && (is_continued_by(*previous, outage) ||
                                                   is_same_repair(store, *previous, outage));
    const UnixTime from =
        std::max(continues && previous->ended != 0 ? previous->ended : outage.began, since);
    totals.seconds_out += std::max<int64_t>((outage.ended == 0 ? now : outage.ended) - from, 0);
    if (outage.ended == 0)
      totals.reason = outage.reason.empty() ? "no reason given" : outage.reason;
    const Origin origin = origin_of(outage.reason);
    // A person can take over a node that is already out of service.
    const bool was_manual = continues && origin_of(previous->reason) == Origin::person;
    const bool had_failed = continues && has_failed;
    has_failed = had_failed || origin == Origin::failure;
    previous = &outage;
    if (outage.began < since) continue;
    if (has_failed && !had_failed) ++totals.failures;
    if (origin == Origin::person && !was_manual) ++totals.manual_drains;
  }
}

}  // namespace

std::vector<NodeEvent> read_timeline(Store& store, const std::string& node, UnixTime since,
                                     UnixTime until) {
  std::vector<NodeEvent> events = all_events(store, node, since, until, FaultClass::ignore);
  for (NodeEvent& event : events) {
    if (const auto uid = parse_number(event.user))
      event.user = *uid < INT32_MAX ? user_name_or_number(static_cast<uid_t>(*uid)) : "";
  }
  return events;
}

std::vector<NodeEvent> read_faults(Store& store, const std::string& node, UnixTime since,
                                   UnixTime until) {
  return all_events(store, node, since, until, FaultClass::reset);
}

std::vector<NodeTotals> rank_nodes(Store& store, UnixTime since, UnixTime now) {
  std::map<std::string, NodeTotals> all;
  add_outages(store, since, now, all);
  const Store::Rows rows = store.query(
      "SELECT node, kind, fault, count(*) FROM fleet_events WHERE cluster = ? AND time >= ? GROUP "
      "BY node, kind, fault",
      {store.cluster(), since});
  while (rows->next()) {
    const auto kind = static_cast<EventKind>(rows->integer(1));
    const bool is_fault = static_cast<FaultClass>(rows->integer(2)) > FaultClass::application;
    if (kind == EventKind::lost_job) all[rows->text(0)].jobs_lost += rows->integer(3);
    if (kind == EventKind::reboot) all[rows->text(0)].reboots += rows->integer(3);
    if (kind == EventKind::xid && is_fault) all[rows->text(0)].xids += rows->integer(3);
  }
  std::vector<NodeTotals> ranking;
  for (auto& [node, totals] : all) ranking.emplace_back(std::move(totals)).node = node;
  std::ranges::sort(ranking, [](const NodeTotals& one, const NodeTotals& other) {
    return std::tie(other.failures, other.seconds_out, other.jobs_lost, one.node) <
           std::tie(one.failures, one.seconds_out, one.jobs_lost, other.node);
  });
  return ranking;
}

}  // namespace steward::fleet
