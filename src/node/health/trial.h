#pragma once

#include <span>

#include "core/model/node_record.h"
#include "node/health/settings.h"

// A line of nhc.conf that is new to a node and fails there may be a mistake that fails everywhere,
// so only some nodes may be drained for such lines. Slurm has no compare-and-set, so a node first
// writes a claim into its Comment, and then drains itself only if it reads no more claims and
// drains than the limit. Of any set of nodes that do so, the last to read saw all the others.
namespace steward::health {

/// Ends the reason of such a drain.
inline constexpr std::string_view kOnTrial = " (new line, on trial)";

/// From the boldest to the most careful.
enum class TrialStep : uint8_t {
  drain,  ///< Or stay drained.
  claim,
  wait,  ///< Until other nodes withdraw their claims. Those with later names do.
  stay_in_service,
};

/// What the node `self` does next. The limit holds among all nodes, and also among those that match
/// the line's `target`, so that a line for a small group cannot drain that whole group.
TrialStep next_trial_step(std::span<const NodeRecord> nodes, const std::string& self,
                          const std::string& target, TrialLimit limit);

}  // namespace steward::health
