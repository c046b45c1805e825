#include "node/health/trial.h"

#include <thread>

#include "node/health/line_history.h"
#include "node/health/match.h"
#include "node/health/node_state.h"
#include "slurm/client/inventory.h"

namespace steward::health {
namespace {

using namespace std::chrono_literals;

bool is_drained_on_trial(const NodeRecord& node) {
  return node.is_drained && node.reason.find(kOnTrial) != std::string::npos;
}

bool has_claim(const NodeRecord& node) {
  return !is_drained_on_trial(node) && NodeNotice::read(node.comment).is_about_to_drain;
}

/// `group` includes `self`.
TrialStep step_within(const std::vector<const NodeRecord*>& group, const NodeRecord& self,
                      TrialLimit limit) {
  uint64_t present = 0;
  uint64_t drained = 0;
  uint64_t drained_before_us = 0;
  uint64_t claims = 0;
  uint64_t claims_before_us = 0;
  for (const NodeRecord* node : group) {
    const uint64_t is_before_us = node->name < self.name ? 1 : 0;
    if (!node->is_absent) ++present;
    if (is_drained_on_trial(*node)) {
      ++drained;
      drained_before_us += is_before_us;
    } else if (has_claim(*node)) {
      ++claims;
      claims_before_us += is_before_us;
    }
  }
  using enum TrialStep;
  const uint64_t most = limit.among(present);
  // The limit may have been lowered since.
  if (is_drained_on_trial(self)) return drained_before_us < most ? drain : stay_in_service;
  if (!has_claim(self)) return drained + claims < most ? claim : stay_in_service;
  if (drained + claims <= most) return drain;
  return drained + claims_before_us < most ? wait : stay_in_service;
}

/// Empty if the node stays in service.
std::string take_steps(const std::string& node, TrialLimit limit, const TrialFailure& failure) {
  const auto decide = [&](const NodeRecord& status) {
    return marking_for_failure(status, failure.reason, failure.owns_empty_reason, failure.prefix,
                               kOnTrial);
  };
  // A node that is out of service for another reason takes no part.
  if (const NodeRecord status = load_own_node(node);
      decide(status).action == Marking::Action::leave &&
      status.reason.find(kOnTrial) == std::string::npos)
    return mark(node, decide);

  NodeNotice claim = failure.notice;
  claim.is_about_to_drain = true;
  std::string message;
  for (Milliseconds pause = 100ms; pause < 4s; pause *= 2) {
    const TrialStep step = next_trial_step(slurm::load_nodes(), node, failure.target, limit);
    if (step == TrialStep::drain) message = mark(node, decide);
    if (step == TrialStep::drain || step == TrialStep::stay_in_service) break;
    if (step == TrialStep::claim) write_notice(node, claim);
    if (step == TrialStep::wait) std::this_thread::sleep_for(pause);
  }
  write_notice(node, failure.notice);
  return message;
}

}  // namespace

TrialStep next_trial_step(std::span<const NodeRecord> nodes, const std::string& self,
                          const std::string& target, TrialLimit limit) {
  const auto own = std::ranges::find(nodes, self, &NodeRecord::name);
  if (own == nodes.end()) throw Error("there is no node {}", printable(self));
  const Match match(target);
  std::vector<const NodeRecord*> all;
  std::vector<const NodeRecord*> targeted;
  for (const NodeRecord& node : nodes) {
    all.push_back(&node);
    if ((match.finds(node.name) || match.finds(node.host)) != match.is_negated())
      targeted.push_back(&node);
  }
  const TrialStep step = step_within(all, *own, limit);
  // The target may match a name that Slurm does not know, such as one with the domain.
  return contains(targeted, &*own) ? std::max(step, step_within(targeted, *own, limit)) : step;
}

std::optional<std::string> drain_within_limit(const std::string& node, TrialLimit limit,
                                              const TrialFailure& failure) {
  // This tells a later run that the Comment has a notice to remove.
  LineHistory::change(node, [](LineHistory& stored) { stored.reported.insert(0); });
  std::string message = with_controller(node, [&] { return take_steps(node, limit, failure); });
  if (message.empty()) return std::nullopt;
  NodeState::note_drain(node);
  return message;
}

}  // namespace steward::health
