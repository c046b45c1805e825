#include "server/fleet/history/black_holes.h"

#include <fmt/core.h>

#include <set>

namespace steward::fleet {
namespace {

constexpr int64_t kLongestQuickFailure = 60;
constexpr int64_t kSuccessWindow = 3600;
constexpr size_t kFewestFailures = 5;
constexpr size_t kFewestUsers = 3;
constexpr size_t kMostHolesAtOnce = 3;

}  // namespace

void BlackHoleFinder::add(const JobRun& run, UnixTime now) {
  const UnixTime end = run.end == 0 ? now : run.end;
  if (run.start == 0 || end < now - kSuccessWindow || run.was_refused) return;
  if (run.state == "COMPLETED") {
    UnixTime& latest = successes_[run.uid][run.node_list];
    latest = std::max(latest, run.end);
  }
  // The failure of a job on several nodes says little about any of them.
  if (run.nodes != 1) return;
  // A job that began before the fault may still succeed.
  if (run.state == "COMPLETED" || end - run.start > kLongestQuickFailure) {
    clear(run.node_list, run.start);
  } else if (run.state == "FAILED") {
    nodes_[run.node_list].failures[run.key()] = run;
    failures_[run.uid][run.node_list] = std::max(failures_[run.uid][run.node_list], end);
  }
}

void BlackHoleFinder::clear(const std::string& node, UnixTime time) {
  UnixTime& cleared = nodes_[node].cleared;
  cleared = std::max(cleared, time);
}

bool BlackHoleFinder::succeeds_elsewhere(int64_t uid, const std::string& node, UnixTime now) const {
  // This user's jobs fail wherever they run.
  if (failures_.contains(uid) && failures_.at(uid).size() > kMostHolesAtOnce) return false;
  const auto user = successes_.find(uid);
  return user != successes_.end() && std::ranges::any_of(user->second, [&](const auto& success) {
           return success.first != node && success.second >= now - kSuccessWindow;
         });
}

std::vector<BlackHoleFinder::Found> BlackHoleFinder::take(UnixTime now) {
  for (auto& [uid, places] : failures_)
    std::erase_if(places, [&](const auto& each) { return each.second < now - kFailureWindow; });
  std::vector<Found> found;
  for (auto& [name, node] : nodes_) {
    const UnixTime oldest = std::max(node.cleared, now - kFailureWindow);
    std::erase_if(node.failures, [&](const auto& entry) { return entry.second.end <= oldest; });
    Found hole{name};
    std::set<int64_t> users;
    for (const auto& [key, run] : node.failures) {
      if (!succeeds_elsewhere(run.uid, name, now)) continue;
      hole.victims.push_back(run);
      users.insert(run.uid);
    }
    if (hole.victims.size() < kFewestFailures || users.size() < kFewestUsers) continue;
    hole.evidence = fmt::format(
        "{} jobs of {} users failed here just after their start, while their jobs "
        "succeed elsewhere",
        hole.victims.size(), users.size());
    node.cleared = now;
    found.push_back(std::move(hole));
  }
  for (auto& [uid, places] : successes_)
    std::erase_if(places, [&](const auto& each) { return each.second < now - kSuccessWindow; });
  return found;
}

}  // namespace steward::fleet
