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
  std::string_view leader = kOurLeader;
};

/// Takes the steps of health/trial.h with the controller. Returns nullopt if the limit leaves the
/// node in service. Otherwise the node is out of service, now or from before, and a line says
/// which. Throws if the controller does not answer.
std::optional<std::string> drain_within_limit(const std::string& node, TrialLimit limit,
                                              const TrialFailure& failure);

}  // namespace steward::health
