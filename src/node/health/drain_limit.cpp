#include "node/health/drain_limit.h"

#include "node/health/line_history.h"
#include "node/health/marking.h"
#include "node/health/node_state.h"

namespace steward::health {
namespace {

std::string mark_and_count(const Run& run, const CheckReason& reason, bool owns_empty_reason) {
  const std::string& node = run.node;
  const uint64_t limit = run.settings.drain_limit;
  const auto now = static_cast<uint64_t>(unix_milliseconds());
  const uint64_t a_day_ago = now - Milliseconds(std::chrono::hours(24)).count();
  std::set<uint64_t> drains = LineHistory::of(node).drains;
  std::erase_if(drains, [&](uint64_t time) { return time < a_day_ago || time > now; });
  drains.insert(now);
  const bool is_at_limit = limit > 0 && drains.size() >= limit;
  const std::string quarantine = fmt::format("{}drained {} in 24 hours; {}", kQuarantinePrefix,
                                             counted(drains.size(), "time"), reason.cause);
  bool leaves_service = false;
  std::string message = mark(node, [&](const NodeRecord& status) {
    leaves_service = !status.is_out() && !status.is_absent;
    // A run that has not tried every line does not know that a more serious failure has ended.
    const std::optional<CheckReason> earlier = CheckReason::read(status.reason);
    if (run.is_gate && status.is_out() && earlier && earlier->fault > reason.fault &&
        !status.reason.ends_with(kOnTrial))
      return Marking{.text = "it is already drained for a more serious cause"};
    return marking_for_failure(status, leaves_service && is_at_limit ? quarantine : reason.text(),
                               owns_empty_reason);
  });
  // After an administrator has resumed the node, the count starts again.
  if (is_at_limit || limit == 0) drains.clear();
  if (leaves_service) LineHistory::change(node, [&](LineHistory& all) { all.drains = drains; });
  return message;
}

}  // namespace

std::string drain_and_count(const Run& run, const CheckReason& reason, bool owns_empty_reason) {
  const std::string& node = run.node;
  NodeState::note_drain(node);
  try {
    return with_controller(node, [&] { return mark_and_count(run, reason, owns_empty_reason); });
  } catch (const Error& error) {
    return query_failure_text(node, error);
  }
}

}  // namespace steward::health
