#include "server/fleet/plan/round.h"

#include "server/fleet/reasons.h"

namespace steward::fleet {
namespace {

void trip_breaker(const Round& round, const std::string& what) {
  round.state.breaker_tripped = round.seen.now;
  round.plan.alerts.push_back({fmt::format("breaker {}", round.seen.now),
                               "All repairs have stopped",
                               what + ", so the cause may not be in the nodes. After you have "
                                      "found it, run 'steward fleet reset-breaker'."});
}

}  // namespace

uint64_t Round::new_id() const {
  state.last_id = std::max(state.last_id + 1, static_cast<uint64_t>(seen.now) * 1000);
  return state.last_id;
}

void Round::add(Command::Kind kind, const std::string& node, std::string text) const {
  plan.commands.push_back({kind, node, std::move(text)});
}

void Round::record(const std::string& node, NodeEvent::Kind kind, std::string text) const {
  plan.events.push_back({node, seen.now, kind, std::move(text)});
}

bool Round::take_start() const {
  if (!may_repair()) return false;
  const RepairLimit& limit = settings.breaker;
  std::erase_if(state.recent_starts,
                [&](UnixTime time) { return time <= seen.now - limit.within.count(); });
  if (state.recent_starts.size() < limit.repairs) {
    state.recent_starts.push_back(seen.now);
    return true;
  }
  trip_breaker(*this, fmt::format("More than {} were to start within {} minutes",
                                  counted(limit.repairs, "repair"),
                                  std::chrono::ceil<std::chrono::minutes>(limit.within).count()));
  return false;
}

void Round::count_repair(Outcome outcome) const {
  constexpr uint64_t kMostFailures = 5;
  if (outcome == Outcome::repaired) state.failures_in_a_row = 0;
  if (outcome == Outcome::failed && ++state.failures_in_a_row >= kMostFailures && may_repair())
    trip_breaker(*this, fmt::format("{} repairs in a row have failed", state.failures_in_a_row));
}

void Round::quarantine_or_alert(const NodeRecord& node, const std::string& cause) const {
  if (is_already_held(node)) return;
  if (take_start()) {
    state.to_quarantine[node.name] = quarantine_reason(cause);
  } else if (!node.is_out()) {
    constexpr UnixTime kBetweenAlerts = 24 * 3600;
    plan.alerts.push_back({fmt::format("suspect {} {}", node.name, seen.now / kBetweenAlerts),
                           fmt::format("Node {} seems faulty, and is still in service", node.name),
                           cause});
  }
}

std::string quarantine_reason(std::string_view cause) {
  constexpr size_t kLongestCause = 230;
  return fmt::format("{}{}", kQuarantinePrefix, truncate(cause, kLongestCause));
}

bool is_in_repair(const NodeRecord& node) {
  return node.is_out() && node.reason.starts_with(kRepairPrefix);
}

bool has_failure_reason(const NodeRecord& node) {
  return node.is_out() && !is_in_repair(node) &&
         (node.is_misconfigured || origin_of(node.reason) == Origin::failure);
}

bool is_already_held(const NodeRecord& node) {
  return node.is_out() && (!has_failure_reason(node) || node.reason.starts_with(kQuarantinePrefix));
}

bool is_reachable(const NodeRecord& node) {
  return !node.is_silent && !node.is_absent && !node.is_unknown && !node.awaits_reboot &&
         node.boot_time != 0;
}

}  // namespace steward::fleet
