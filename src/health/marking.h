#pragma once

#include <cstdint>

#include "model/node_status.h"

namespace steward::health {

/// What is to be done to a node in Slurm.
struct Marking {
  enum class Action : uint8_t { leave, drain, resume };
  Action action = Action::leave;
  std::string text;  ///< The reason for a drain, or why the node is left as it is.
};

/// Begins the reason of a drain that passing checks will undo.
inline constexpr std::string_view kOurLeader = "Steward: ";

// A drain with another `leader` is its own affair: only a call with that leader undoes it.

Marking marking_for_failure(const NodeStatus& node, const std::string& reason,
                            bool owns_empty_reason, std::string_view leader = kOurLeader);
Marking marking_for_health(const NodeStatus& node, bool owns_empty_reason,
                           std::string_view leader = kOurLeader);

/// Asks the controller how the node stands, and marks it. Returns a line that says what came of
/// it, or none if nothing was called for; never throws.
std::string drain(const std::string& node, const std::string& reason,
                  bool owns_empty_reason = false, std::string_view leader = kOurLeader);
std::string resume(const std::string& node, bool owns_empty_reason,
                   std::string_view leader = kOurLeader);

}  // namespace steward::health
