#pragma once

#include <span>

#include "node/health/marking.h"
#include "node/health/settings.h"

// A line of nhc.conf that is new to a node and fails there may be a mistake that fails everywhere,
// so only some nodes may be drained for such lines. Slurm has no compare-and-set, so a node first
// writes a claim into its Comment. It then reads all nodes, and drains itself only if the claims
// and drains are within the limit. This is safe because the last node to read sees the claims of
// all the others.
namespace steward::health {

/// Ordered from the most to the least likely to drain the node.
enum class TrialStep : uint8_t {
  drain,  ///< Or stay drained.
  claim,
  wait,  ///< Until the nodes with later names withdraw their claims.
  stay_in_service,
};

/// What the node `self` does next. The limit holds among all nodes, and also among those that match
/// the line's `target`, so that a line for a small group cannot drain that whole group.
TrialStep next_trial_step(std::span<const NodeRecord> nodes, const std::string& self,
                          const std::string& target, TrialLimit limit);

/// A failure of something that is on trial.
struct TrialFailure {
  std::string reason;
  std::string target = "*";
  NodeNotice notice;  ///< For the node's Comment, whether or not it is drained.
  bool owns_empty_reason = false;
  std::string_view prefix = kReasonPrefix;
};

/// Runs these steps with the controller. Returns nullopt if the limit leaves the node in service.
/// Otherwise returns a message that says whether the node was drained now or earlier. Throws if the
/// controller does not answer.
std::optional<std::string> drain_within_limit(const std::string& node, TrialLimit limit,
                                              const TrialFailure& failure);

}  // namespace steward::health
