#pragma once

#include <map>

#include "core/model/job_run.h"

namespace steward::fleet {

/// Finds the nodes on which the jobs of several users fail at once, while those users' jobs succeed
/// elsewhere. Such a node is always idle, so it gets the whole queue.
class BlackHoleFinder {
 public:
  static constexpr int64_t kFailureWindow = int64_t{15} * 60;

  struct Found {
    std::string node;
    std::vector<JobRun> victims;
    std::string evidence;
  };

  /// A run may be given many times, and in any order.
  void add(const JobRun& run, UnixTime now);
  /// The node's failures up to this time do not count.
  void clear(const std::string& node, UnixTime time);
  /// Each failed run is evidence only once.
  std::vector<Found> take(UnixTime now);

 private:
  struct Node {
    UnixTime cleared = 0;
    std::map<RunKey, JobRun> failures;
  };
  bool succeeds_elsewhere(int64_t uid, const std::string& node, UnixTime now) const;

  std::map<std::string, Node> nodes_;
  /// By uid: the latest success on each host list.
  std::map<int64_t, std::map<std::string, UnixTime>> successes_;
  std::map<int64_t, std::map<std::string, UnixTime>> failures_;  ///< The same for quick failures.
};

}  // namespace steward::fleet
