#include "server/fleet/history/lost_jobs.h"

#include <set>

#include "server/fleet/history/queries.h"
#include "slurm/api/host_list.h"

namespace steward::fleet {
namespace {

constexpr int64_t kSecondsBeforeEnd = 300;
/// The epilog's checks may be the first to see the fault.
constexpr int64_t kSecondsAfterEnd = 10;
/// That a drained node has gone down is seen only at the next poll.
constexpr int64_t kSecondsUntilPoll = 130;

std::set<std::string> nodes_to_blame(const JobRun& run, const std::vector<NodeEvent>& faults) {
  if (run.has_node_failed() && run.nodes == 1) return {run.node_list};
  if (run.has_node_failed() && !run.failed_node.empty()) return {run.failed_node};
  std::set<std::string> suspects;
  for (const NodeEvent& fault : faults) {
    const bool explains =
        run.has_node_failed() ? fault.kind == NodeEvent::Kind::down : is_repairable(fault.fault);
    if (explains && fault.time >= std::max(run.start, run.end - kSecondsBeforeEnd) &&
        fault.time <= run.end + (run.has_node_failed() ? kSecondsUntilPoll : kSecondsAfterEnd))
      suspects.insert(fault.node);
  }
  if (suspects.empty()) return {};
  const Strings own = slurm::expand_hosts(run.node_list);
  std::erase_if(suspects, [&](const std::string& node) { return !contains(own, node); });
  return suspects;
}

}  // namespace

std::vector<NodeEvent> find_lost_jobs(Store& store, std::span<const JobRun> runs) {
  std::vector<const JobRun*> failed;
  for (const JobRun& run : runs) {
    if (run.start != 0 && run.end != 0 && !run.was_refused &&
        (run.has_node_failed() || run.state == "FAILED"))
      failed.push_back(&run);
  }
  if (failed.empty()) return {};
  const auto [first, last] = std::ranges::minmax(failed, {}, &JobRun::end);
  const std::vector<NodeEvent> faults =
      read_timeline(store, "", first->end - kSecondsBeforeEnd, last->end + kSecondsUntilPoll);
  std::vector<NodeEvent> events;
  for (const JobRun* run : failed) {
    for (const std::string& node : nodes_to_blame(*run, faults))
      events.push_back(lost_job_event(node, *run));
  }
  return events;
}

NodeEvent lost_job_event(const std::string& node, const JobRun& run) {
  return {node, run.end, NodeEvent::Kind::lost_job,
          fmt::format("job {} ended with {}", run.job_id, run.state)};
}

}  // namespace steward::fleet
