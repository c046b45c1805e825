#pragma once

#include "node/health/marking.h"
#include "node/health/settings.h"

namespace steward::health {

/// A failure of something that is on trial.
struct TrialFailure {
  std::string reason;
  std::string target = "*";
  NodeNotice notice;  ///< For the node's Comment, whether or not it is drained.
  bool owns_empty_reason = false;
  std::string_view prefix = kReasonPrefix;
};

/// Runs the protocol of health/trial.h. Returns nullopt if the limit leaves the node in service.
/// Otherwise returns a message that says whether the node was drained now or earlier. Throws if the
/// controller does not answer.
std::optional<std::string> drain_within_limit(const std::string& node, TrialLimit limit,
                                              const TrialFailure& failure);

}  // namespace steward::health
