#include "server/fleet/plan/round.h"
#include "server/fleet/reasons.h"

namespace steward::fleet {
namespace {

using Phase = Rollout::Phase;

uint64_t rolling_count(const State& state) {
  return static_cast<uint64_t>(std::ranges::count_if(
      state.repairs, [](const auto& entry) { return entry.second.is_rolling(); }));
}

void alert_about(const Round& round, const Rollout& rollout, std::string_view advice) {
  round.plan.alerts.push_back(
      {fmt::format("rollout {} {} {}", rollout.id, rollout.phase_name(), round.state.last_id),
       fmt::format("The rolling reboot has {}", rollout.phase_name()),
       fmt::format("{}.{}", rollout.progress(), advice)});
}

/// The waiting nodes that are in service, with the idle ones first.
std::vector<const NodeRecord*> ready_nodes(const Round& round, const Rollout& rollout) {
  std::vector<const NodeRecord*> ready;
  for (const bool is_busy : {false, true}) {
    for (const std::string& name : rollout.waiting) {
      const auto node = round.seen.nodes.find(name);
      if (node != round.seen.nodes.end() && node->second.is_busy == is_busy &&
          !node->second.is_out() && is_reachable(node->second) &&
          !round.state.repairs.contains(name) && !round.state.to_quarantine.contains(name))
        ready.push_back(&node->second);
    }
  }
  return ready;
}

/// Slurm shows a node as silent for a moment after a resume, and soon sets a dead node down.
bool may_become_ready(const Round& round, const std::string& name) {
  const auto node = round.seen.nodes.find(name);
  return round.state.repairs.contains(name) ||
         (node != round.seen.nodes.end() && node->second.is_silent && !node->second.is_out() &&
          !node->second.is_absent);
}

void start_rollout(const Rollout& wanted, State& state) {
  if (state.rollout && state.rollout->id == wanted.id) return;
  if (state.rollout && (!state.rollout->is_over() || rolling_count(state) > 0))
    throw Error("the rolling reboot by {} is not over; 'steward fleet status' shows it",
                state.rollout->user);
  if (wanted.waiting.empty()) throw Error("the list of nodes is empty");
  if (wanted.at_most == 0) throw Error("--at-most must be at least 1");
  state.rollout = {wanted.id,      wanted.user,          wanted.command,
                   wanted.at_most, wanted.failure_limit, wanted.waiting};
}

void set_phase(State& state, Phase phase) {
  if (!state.rollout || (state.rollout->is_over() && state.rollout->phase != phase))
    throw Error("there is no rolling reboot under way");
  if (state.rollout->phase != Phase::running) state.rollout->new_failures = 0;
  state.rollout->phase = phase;
}

}  // namespace

void start_rolling_reboots(const Round& round) {
  if (!round.state.rollout || round.state.rollout->phase != Phase::running) return;
  Rollout& rollout = *round.state.rollout;
  uint64_t active = rolling_count(round.state);
  for (const NodeRecord* node : ready_nodes(round, rollout)) {
    if (active >= rollout.at_most) break;
    ++active;
    std::erase(rollout.waiting, node->name);
    Repair& repair =
        round.state.repairs[node->name] = {.began = round.seen.now,
                                           .cause = std::string(kRollingCause) + rollout.user,
                                           .command = rollout.command,
                                           .has_agent = round.seen.agents.contains(node->name)};
    advance(round, *node, repair);
  }
  if (active > 0 ||
      std::ranges::any_of(rollout.waiting, std::bind_front(may_become_ready, std::cref(round))))
    return;
  std::ranges::move(std::exchange(rollout.waiting, {}), std::back_inserter(rollout.skipped));
  rollout.phase = Phase::finished;
  alert_about(round, rollout, "");
}

void count_in_rollout(const Round& round, const std::string& node, Outcome outcome) {
  if (!round.state.rollout) return;
  Rollout& rollout = *round.state.rollout;
  switch (outcome) {
    case Outcome::repaired: rollout.done.push_back(node); return;
    case Outcome::taken_over: rollout.skipped.push_back(node); return;
    case Outcome::given_back: rollout.waiting.push_back(node); return;
    case Outcome::failed: rollout.failed.push_back(node);
  }
  if (++rollout.new_failures >= rollout.failure_limit)
    stop_rollout(round, counted(rollout.new_failures, "node") + " failed");
}

void stop_rollout(const Round& round, const std::string& why) {
  if (!round.state.rollout || round.state.rollout->phase != Phase::running) return;
  Rollout& rollout = *round.state.rollout;
  rollout.phase = Phase::stopped;
  rollout.why_stopped = why;
  alert_about(round, rollout, " Run 'steward fleet continue' or 'steward fleet cancel'.");
}

void apply_request(const FleetRequest& request, State& state) {
  using enum FleetRequest::Action;
  switch (request.action) {
    case status: return;
    case reboot: start_rollout(request.rollout, state); return;
    case pause: set_phase(state, Phase::paused); return;
    case proceed: set_phase(state, Phase::running); return;
    case cancel: set_phase(state, Phase::cancelled); return;
    case reset_breaker:
      if (std::exchange(state.breaker_tripped, 0) == 0) return;
      state.recent_starts.clear();
      state.failures_in_a_row = 0;
      return;
  }
  throw Error("this stewardd does not know that request");
}

}  // namespace steward::fleet
