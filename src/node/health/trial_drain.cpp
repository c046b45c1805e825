#include "node/health/trial_drain.h"

#include <thread>

#include "node/health/line_history.h"
#include "node/health/node_state.h"
#include "node/health/trial.h"
#include "slurm/client/nodes.h"

namespace steward::health {
namespace {

using namespace std::chrono_literals;

/// Empty if the node stays in service.
std::string take_steps(const std::string& node, TrialLimit limit, const TrialFailure& failure) {
  const auto decide = [&](const NodeRecord& status) {
    return marking_for_failure(status, failure.reason, failure.owns_empty_reason, failure.prefix,
                               kOnTrial);
  };
  // A node that is out of service for another reason takes no part.
  if (const NodeRecord status = load_own_node(node);
      decide(status).action == Marking::Action::leave &&
      status.reason.find(kOnTrial) == std::string::npos)
    return mark(node, decide);

  NodeNotice claim = failure.notice;
  claim.is_about_to_drain = true;
  std::string message;
  for (Milliseconds pause = 100ms; pause < 4s; pause *= 2) {
    const TrialStep step = next_trial_step(slurm::load_nodes(), node, failure.target, limit);
    if (step == TrialStep::drain) message = mark(node, decide);
    if (step == TrialStep::drain || step == TrialStep::stay_in_service) break;
    if (step == TrialStep::claim) write_notice(node, claim);
    if (step == TrialStep::wait) std::this_thread::sleep_for(pause);
  }
  write_notice(node, failure.notice);
  return message;
}

}  // namespace

std::optional<std::string> drain_within_limit(const std::string& node, TrialLimit limit,
                                              const TrialFailure& failure) {
  // This tells a later run that the Comment has a notice to remove.
  LineHistory::change(node, [](LineHistory& stored) { stored.reported.insert(0); });
  std::string message = with_controller(node, [&] { return take_steps(node, limit, failure); });
  if (message.empty()) return std::nullopt;
  NodeState::note_drain(node);
  return message;
}

}  // namespace steward::health
