#include "node/health/marking.h"

#include <thread>

#include "core/os/fork.h"
#include "node/health/node_state.h"
#include "slurm/client/nodes.h"

namespace steward::health {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxReasonLength = 240;

/// Slurm sets such a reason after `scontrol reboot nextstate=DOWN`, unless the administrator gave a
/// reason.
bool has_only_rebooted(std::string_view reason) {
  const auto is_from_slurm = [](std::string_view part) {
    return contains(Strings{"Reboot ASAP", "reboot requested", "reboot issued", "reboot complete"},
                    trim(part));
  };
  return reason.ends_with("reboot complete") &&
         std::ranges::all_of(split(reason, ":"), is_from_slurm);
}

bool is_ours(const NodeRecord& node, bool owns_empty_reason, std::string_view prefix) {
  return node.reason.starts_with(prefix) ||
         (prefix == kReasonPrefix &&
          (node.reason.starts_with("NHC:") || has_only_rebooted(node.reason))) ||
         (node.reason.empty() && owns_empty_reason);
}

std::string without_numbers(std::string_view text) {
  std::vector<std::string_view> words = split(text, " (");
  std::erase_if(words, [](std::string_view word) { return word[0] >= '0' && word[0] <= '9'; });
  return join(words, " ");
}

Marking leave_to_administrator(const NodeRecord& node) {
  return {Marking::Action::leave, node.reason.empty() ? "it is out of service with no reason given"
                                                      : "an administrator must clear its reason: " +
                                                            printable(node.reason)};
}

std::string execute(const std::string& node, const Marking& marking) {
  switch (marking.action) {
    case Marking::Action::drain:
      slurm::drain_node(node, marking.text);
      return fmt::format("{} is drained: {}", node, marking.text);
    case Marking::Action::resume:
      slurm::resume_node(node);
      return fmt::format("{} is resumed", node);
    case Marking::Action::comment: slurm::set_node_comment(node, marking.text); return "";
    case Marking::Action::leave: break;
  }
  return marking.text.empty() ? "" : fmt::format("{} is left as it is: {}", node, marking.text);
}

}  // namespace

Marking marking_for_failure(const NodeRecord& node, const std::string& reason,
                            bool owns_empty_reason, std::string_view prefix,
                            std::string_view suffix) {
  if (node.is_absent) return {Marking::Action::leave, "it is rebooting or powered down"};
  const bool has_foreign_reason =
      !is_ours(node, owns_empty_reason, prefix) && !node.reason.starts_with(kWaitingPrefix);
  if (node.is_out() && has_foreign_reason) return leave_to_administrator(node);
  std::string text = std::string(truncate(reason, kMaxReasonLength)).append(suffix);
  // A node that waits for its reboot has a reason, and still takes jobs.
  if (has_foreign_reason && !node.reason.empty() && node.reason != "reboot requested")
    text = fmt::format("{}; {}", node.reason, text);
  // Each new reason adds a row to Slurm's database, so a change of only the numbers in it is
  // ignored.
  if (node.is_out() && without_numbers(node.reason) == without_numbers(text))
    return {Marking::Action::leave, "it is already drained for this cause"};
  return {Marking::Action::drain, std::move(text)};
}

Marking marking_for_health(const NodeRecord& node, bool owns_empty_reason,
                           std::string_view prefix) {
  if (!node.is_out()) return {};
  if (!is_ours(node, owns_empty_reason, prefix))
    return prefix == kReasonPrefix ? leave_to_administrator(node) : Marking();
  // Resuming would cancel the reboot.
  if (node.is_absent || node.awaits_reboot)
    return {Marking::Action::leave, "it is to be rebooted or powered down"};
  if (node.is_misconfigured)
    return {Marking::Action::leave, "it has fewer resources than slurm.conf says"};
  return {Marking::Action::resume};
}

Marking marking_for_notice(const NodeRecord& node, const NodeNotice& notice) {
  std::string comment = notice.written_into(node.comment);
  // Any update of a node that is in service makes Slurm forget the reason given for its reboot.
  const bool would_lose_reason = !node.is_out() && !node.reason.empty();
  if (comment == node.comment || would_lose_reason) return {};
  return {Marking::Action::comment, std::move(comment)};
}

std::string with_controller(const std::string& node, const std::function<std::string()>& work) {
  const auto with_lock = [&] {
    const Fd lock = NodeState::lock("marking-" + node);
    return work();
  };
  return run_in_child(with_lock, 12s);
}

std::string query_failure_text(const std::string& node, const Error& error) {
  return fmt::format("{} is left as it is, because the query to slurmctld failed: {}", node,
                     error.what());
}

NodeRecord load_own_node(const std::string& node) {
  NodeRecord status = slurm::load_node_record(node);
  // Without accounting, Slurm 23.11 to 25.11 keeps the reason of a node that has been resumed.
  if (!status.is_out() && !status.awaits_reboot && !status.is_absent) status.reason.clear();
  if (status.reason == "Prolog error" && NodeState::has_prolog_error(node))
    status.reason.insert(0, kReasonPrefix);
  return status;
}

/// Slurm has no compare-and-set, so our update would undo an administrator's change that came after
/// our query. A busy or paused controller may answer while such a change is still in its queue. So
/// this waits for the queue to empty, and acts only on a later answer that came quickly.
std::string mark(const std::string& node, const Decide& decide) {
  constexpr Milliseconds kQuick = 500ms;
  for (bool is_first = true;; is_first = false) {
    const auto start = Clock::now();
    const Marking marking = decide(load_own_node(node));
    const auto taken = std::chrono::duration_cast<Milliseconds>(Clock::now() - start);
    if (marking.action == Marking::Action::leave || (!is_first && taken <= kQuick))
      return execute(node, marking);
    std::this_thread::sleep_for(std::clamp<Milliseconds>(taken, 250ms, 1s));
  }
}

void write_notice(const std::string& node, const NodeNotice& notice) {
  mark(node, [&](const NodeRecord& status) { return marking_for_notice(status, notice); });
}

std::string mark_or_explain(const std::string& node, const Decide& decide) {
  try {
    return with_controller(node, [&] { return mark(node, decide); });
  } catch (const Error& error) {
    return query_failure_text(node, error);
  }
}

std::string drain(const std::string& node, const std::string& reason, bool owns_empty_reason,
                  std::string_view prefix) {
  NodeState::note_drain(node);
  return mark_or_explain(node, [&](const NodeRecord& status) {
    return marking_for_failure(status, reason, owns_empty_reason, prefix);
  });
}

std::string resume(const std::string& node, bool owns_empty_reason, std::string_view prefix) {
  return mark_or_explain(node, [&](const NodeRecord& status) {
    return marking_for_health(status, owns_empty_reason, prefix);
  });
}

}  // namespace steward::health
