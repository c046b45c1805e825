#include "node/health/trial.h"

#include "core/base/error.h"
#include "core/model/health_notes.h"
#include "node/health/match.h"

namespace steward::health {
namespace {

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

}  // namespace steward::health
