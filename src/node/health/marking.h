#pragma once

#include <cstdint>
#include <functional>

#include "core/base/error.h"
#include "core/model/health_notes.h"
#include "core/model/node_record.h"

namespace steward::health {

/// What is to be done to a node in Slurm.
struct Marking {
  enum class Action : uint8_t { leave, drain, resume, comment };
  Action action = Action::leave;
  std::string text;  ///< The reason for a drain, the comment, or why the node is left as it is.
};

/// Begins the reason of a drain that passing checks will undo.
inline constexpr std::string_view kOurLeader = "Steward: ";

// A drain with another `leader` is undone only by a call with that leader.

Marking marking_for_failure(const NodeRecord& node, const std::string& reason,
                            bool owns_empty_reason, std::string_view leader = kOurLeader,
                            std::string_view suffix = "");
Marking marking_for_health(const NodeRecord& node, bool owns_empty_reason,
                           std::string_view leader = kOurLeader);

Marking marking_for_notice(const NodeRecord& node, const NodeNotice& notice);

using Decide = std::function<Marking(const NodeRecord&)>;

/// Runs `work` in a child, as libslurm ends a process that has no configuration and may wait for
/// minutes. Runs on one node take turns. Throws if it fails, or takes over 12 seconds.
std::string with_controller(const std::string& node, const std::function<std::string()>& work);
std::string could_not_ask(const std::string& node, const Error& error);

// For use inside with_controller.
NodeRecord load_own_node(const std::string& node);
/// Asks the controller for the node's state, and changes it as `decide` says. Returns a line that
/// says what came of it, or none if nothing was called for.
std::string mark(const std::string& node, const Decide& decide);
void write_notice(const std::string& node, const NodeNotice& notice);

// These do both, and never throw.
std::string mark_or_explain(const std::string& node, const Decide& decide);
std::string drain(const std::string& node, const std::string& reason,
                  bool owns_empty_reason = false, std::string_view leader = kOurLeader);
std::string resume(const std::string& node, bool owns_empty_reason,
                   std::string_view leader = kOurLeader);

}  // namespace steward::health
