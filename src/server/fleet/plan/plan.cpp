#include "server/fleet/plan/round.h"
#include "server/fleet/reasons.h"

namespace steward::fleet {
namespace {

/// Starts repairs for the nodes that their checks have drained.
class Triage {
 public:
  explicit Triage(const Round& round) : round_(round), state_(round.state) {}

  void run() {
    for (const auto& [name, node] : round_.seen.nodes) {
      if (node.is_out() && !state_.repairs.contains(name)) look_at(node);
    }
    // The node that has waited longest comes first.
    std::ranges::sort(faulty_, {}, [](const NodeRecord* node) {
      return std::tie(node->reason_time, node->name);
    });
    auto active = static_cast<uint64_t>(std::ranges::count_if(
        state_.repairs, [](const auto& entry) { return !entry.second.is_rolling(); }));
    Strings waiting;
    for (const NodeRecord* node : faulty_) {
      if (active < round_.settings.at_most && !node->is_busy && is_reachable(*node) &&
          round_.take_start()) {
        start(*node);
        ++active;
      } else {
        waiting.push_back(node->name);
      }
    }
    std::ranges::sort(waiting);
    state_.needing_repair = std::move(waiting);
    state_.quarantined = std::move(quarantined_);
  }

 private:
  void look_at(const NodeRecord& node) {
    if (node.reason.starts_with(kQuarantinePrefix)) {
      note_quarantine(node);
      return;
    }
    if (is_in_repair(node)) {
      quarantine(node, "stewardd has no record of this repair; " +
                           node.reason.substr(kRepairPrefix.size()));
      return;
    }
    const std::optional<CheckReason> reason = CheckReason::read(node.reason);
    if (!reason || !is_repairable(reason->fault) || state_.to_quarantine.contains(node.name) ||
        may_be_cured(node))
      return;
    const auto past = state_.past_repairs.find(node.name);
    const size_t repairs = past == state_.past_repairs.end() ? 0 : past->second.size();
    if (round_.may_repair() && repairs >= round_.settings.quarantine.repairs) {
      quarantine(node, fmt::format("failed again after {}; {}", counted(repairs, "repair"),
                                   reason->cause));
      return;
    }
    faulty_.push_back(&node);
    if (!round_.settings.is_enforced &&
        !std::ranges::binary_search(state_.needing_repair, node.name))
      round_.record(
          node.name, NodeEvent::Kind::repair,
          fmt::format("would repair it with a {}: {}", name_of(reason->fault), reason->cause));
  }

  /// Someone else has rebooted the node, and its checks may not have run since.
  bool may_be_cured(const NodeRecord& node) const {
    const bool has_booted =
        node.boot_time > node.reason_time || node.reason.find(" : reboot ") != std::string::npos;
    return has_booted &&
           std::chrono::seconds(round_.seen.now - node.boot_time) < round_.settings.reboot_timeout;
  }

  void quarantine(const NodeRecord& node, const std::string& cause) const {
    if (!node.is_absent) round_.add(Command::Kind::drain, node.name, quarantine_reason(cause));
  }

  void note_quarantine(const NodeRecord& node) {
    quarantined_.push_back(node.name);
    // After an administrator has resumed the node, the count starts again.
    state_.past_repairs.erase(node.name);
    // With ReturnToService=2, a node that is only down would come back by itself.
    if (!node.is_drained && !node.is_absent)
      round_.add(Command::Kind::drain, node.name, node.reason);
    if (!std::ranges::binary_search(state_.quarantined, node.name))
      round_.plan.alerts.push_back({fmt::format("quarantine {} {}", node.name, node.reason_time),
                                    fmt::format("Node {} is in quarantine", node.name),
                                    node.reason.substr(kQuarantinePrefix.size())});
  }

  void start(const NodeRecord& node) const {
    const CheckReason reason = CheckReason::read(node.reason).value_or(CheckReason());
    const bool has_agent = round_.seen.agents.contains(node.name);
    Repair& repair =
        state_.repairs[node.name] = {.began = round_.seen.now,
                                     .cause = plain_reason(reason.cause),
                                     .first_reason = node.reason,
                                     .has_agent = has_agent,
                                     .tries_reset = has_agent && reason.fault == FaultClass::reset};
    advance(round_, node, repair);
  }

  const Round& round_;
  State& state_;
  std::vector<const NodeRecord*> faulty_;
  Strings quarantined_;
};

void advance_repairs(const Round& round) {
  auto& repairs = round.state.repairs;
  for (auto entry = repairs.begin(); entry != repairs.end();) {
    auto& [name, repair] = *entry;
    const auto node = round.seen.nodes.find(name);
    const bool is_gone = node == round.seen.nodes.end();
    if (is_gone && repair.is_rolling() && repair.step != Repair::Step::ending)
      count_in_rollout(round, name, Outcome::taken_over);
    repair.waited += round.seen.elapsed.count();
    entry =
        is_gone || !advance(round, node->second, repair) ? repairs.erase(entry) : std::next(entry);
  }
}

/// Such a node was in repair when the state was lost. If it is in service, its tests were running.
void release_unknown_reservations(const Round& round) {
  for (const std::string& name : round.seen.reserved) {
    if (round.state.repairs.contains(name)) continue;
    const auto node = round.seen.nodes.find(name);
    if (node == round.seen.nodes.end() || node->second.is_out()) {
      round.add(Command::Kind::unreserve, name);
    } else {
      round.state.to_quarantine[name] = quarantine_reason("stewardd has no record of this repair");
    }
  }
}

void quarantine_pending_nodes(const Round& round) {
  std::erase_if(round.state.to_quarantine, [&](const auto& entry) {
    const auto found = round.seen.nodes.find(entry.first);
    if (found == round.seen.nodes.end()) return true;
    const NodeRecord& node = found->second;
    return is_already_held(node);
  });
  for (const auto& [node, reason] : round.state.to_quarantine)
    round.add(Command::Kind::drain, node, reason);
}

void forget_old_repairs(const Round& round) {
  const UnixTime oldest = round.seen.now - round.settings.quarantine.within.count();
  for (auto& [node, times] : round.state.past_repairs)
    std::erase_if(times, [&](UnixTime time) { return time <= oldest; });
  std::erase_if(round.state.past_repairs, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace

Plan decide(State state, const Observation& seen, const Settings& settings) {
  Plan plan{std::move(state)};
  const Round round{seen, settings, plan};
  forget_old_repairs(round);
  advance_repairs(round);
  Triage(round).run();
  for (const auto& [name, cause] : seen.black_holes) {
    if (const auto node = seen.nodes.find(name); node != seen.nodes.end())
      round.quarantine_or_alert(node->second, "black hole: " + cause);
  }
  start_rolling_reboots(round);
  run_scheduled_tests(round);
  release_unknown_reservations(round);
  quarantine_pending_nodes(round);
  cancel_unwanted_jobs(round);
  return plan;
}

}  // namespace steward::fleet
