#pragma once

#include <cstdint>
#include <functional>

#include "core/base/error.h"
#include "core/model/drain_reason.h"
#include "core/model/health_notes.h"
#include "core/model/node_record.h"

namespace steward::health {

struct Marking {
  enum class Action : uint8_t { leave, drain, resume, comment };
  Action action = Action::leave;
  std::string text;  ///< The reason for a drain, the comment, or why the node is left as it is.
};

// A drain with another `prefix` is undone only by a call with the same prefix.

Marking marking_for_failure(const NodeRecord& node, const std::string& reason,
                            bool owns_empty_reason, std::string_view prefix = kReasonPrefix,
                            std::string_view suffix = "");
Marking marking_for_health(const NodeRecord& node, bool owns_empty_reason,
                           std::string_view prefix = kReasonPrefix);

Marking marking_for_notice(const NodeRecord& node, const NodeNotice& notice);

using Decide = std::function<Marking(const NodeRecord&)>;

/// Runs `work` in a child process, because libslurm may wait for minutes, and exits if it has no
/// configuration. Calls for one node are serialised. Throws if the work fails or takes over 12
/// seconds.
std::string with_controller(const std::string& node, const std::function<std::string()>& work);
std::string query_failure_text(const std::string& node, const Error& error);

// For use inside with_controller.
NodeRecord load_own_node(const std::string& node);
/// Loads the node's state, and changes it as `decide` says. Returns a message about the result,
/// which is empty if there is nothing to report.
std::string mark(const std::string& node, const Decide& decide);
void write_notice(const std::string& node, const NodeNotice& notice);

// These call with_controller themselves, and return any error as their message.
std::string mark_or_explain(const std::string& node, const Decide& decide);
std::string drain(const std::string& node, const std::string& reason,
                  bool owns_empty_reason = false, std::string_view prefix = kReasonPrefix);
std::string resume(const std::string& node, bool owns_empty_reason,
                   std::string_view prefix = kReasonPrefix);

}  // namespace steward::health
