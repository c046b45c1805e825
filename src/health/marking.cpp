#include "health/marking.h"

#include "base/forking.h"
#include "base/process.h"
#include "slurm/nodes.h"

namespace steward::health {
namespace {

using Action = Marking::Action;

constexpr size_t kLongestReason = 240;

bool is_ours(const NodeStatus& node, bool owns_empty_reason, std::string_view leader) {
  return node.reason.starts_with(leader) ||
         (leader == kOurLeader && node.reason.starts_with("NHC:")) ||
         (node.reason.empty() && owns_empty_reason);
}

std::string without_figures(std::string_view text) {
  std::vector<std::string_view> words = split(text, " (");
  std::erase_if(words, [](std::string_view word) { return word[0] >= '0' && word[0] <= '9'; });
  return join(words, " ");
}

Marking leave_to_its_owner(const NodeStatus& node) {
  return {Action::leave, node.reason.empty() ? "it is out of service with no reason given"
                                             : "its reason is for an administrator to clear: " +
                                                   printable(node.reason)};
}

/// In a child, as libslurm ends a process that has no configuration, and may wait for minutes.
template <class Decide>
std::string mark(const std::string& node, const Decide& decide) {
  const auto in_slurm = [&]() -> std::string {
    const Marking marking = decide(slurm::load_node(node));
    if (marking.action == Action::leave)
      return marking.text.empty() ? "" : fmt::format("{} is left as it is: {}", node, marking.text);
    if (marking.action == Action::resume) {
      slurm::resume_node(node);
      return fmt::format("{} is resumed", node);
    }
    slurm::drain_node(node, marking.text);
    return fmt::format("{} is drained: {}", node, marking.text);
  };
  try {
    return in_child(in_slurm, std::chrono::seconds(12));
  } catch (const Error& error) {
    return fmt::format("{} is left as it is, since Slurm could not be asked: {}", node,
                       error.what());
  }
}

}  // namespace

Marking marking_for_failure(const NodeStatus& node, const std::string& reason,
                            bool owns_empty_reason, std::string_view leader) {
  if (node.is_absent) return {Action::leave, "it is rebooting or powered down"};
  const bool is_out = node.is_drained || node.is_down;
  if ((is_out || !node.reason.empty()) && !is_ours(node, owns_empty_reason, leader))
    return leave_to_its_owner(node);
  std::string text(truncate(reason, kLongestReason));
  // Each new reason is a row in Slurm's database, and a figure in it moves from run to run.
  if (is_out && without_figures(node.reason) == without_figures(text))
    return {Action::leave, "it is drained for this already"};
  return {Action::drain, std::move(text)};
}

Marking marking_for_health(const NodeStatus& node, bool owns_empty_reason,
                           std::string_view leader) {
  if (!node.is_drained && !node.is_down) return {};
  if (!is_ours(node, owns_empty_reason, leader))
    return leader == kOurLeader ? leave_to_its_owner(node) : Marking();
  // Resuming would call the reboot off.
  if (node.is_absent || node.awaits_reboot)
    return {Action::leave, "it is to be rebooted or powered down"};
  if (node.is_misconfigured) return {Action::leave, "it has less than slurm.conf says"};
  return {Action::resume};
}

std::string drain(const std::string& node, const std::string& reason, bool owns_empty_reason,
                  std::string_view leader) {
  return mark(node, [&](const NodeStatus& status) {
    return marking_for_failure(status, reason, owns_empty_reason, leader);
  });
}

std::string resume(const std::string& node, bool owns_empty_reason, std::string_view leader) {
  return mark(node, [&](const NodeStatus& status) {
    return marking_for_health(status, owns_empty_reason, leader);
  });
}

}  // namespace steward::health
