#pragma once

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "core/base/duration.h"

namespace steward::policy::lua {

/// Suspends a module that keeps crashing or reaching its limits, so that a queue of jobs cannot
/// make the controller wait for it again and again. A module that works for some users is suspended
/// only for those for whom it has failed.
class Suspension {
 public:
  static constexpr size_t kFailuresPerUser = 3;
  /// With failures for this many users, one is enough to suspend the module for its user. If there
  /// was no success in between, the module is suspended for everyone.
  static constexpr size_t kManyUsers = 10;

  /// A failure counts for one period.
  explicit Suspension(Milliseconds period) : period_(period) {}

  void add_failure(uint32_t uid, Clock::time_point now) {
    failures_.push_back({uid, now + period_, successes_});
  }
  void add_success() { ++successes_; }

  bool is_suspended_for(uint32_t uid, Clock::time_point now) {
    std::erase_if(failures_, [&](const Failure& failure) { return now >= failure.until; });
    std::set<uint32_t> users;
    std::set<uint32_t> since_last_success;
    for (const Failure& failure : failures_) {
      users.insert(failure.uid);
      if (failure.successes == successes_) since_last_success.insert(failure.uid);
    }
    return since_last_success.size() >= kManyUsers ||
           std::cmp_greater_equal(std::ranges::count(failures_, uid, &Failure::uid),
                                  users.size() >= kManyUsers ? 1 : kFailuresPerUser);
  }

 private:
  struct Failure {
    uint32_t uid;
    Clock::time_point until;
    uint64_t successes;  ///< Before it.
  };

  Milliseconds period_;
  std::vector<Failure> failures_;
  uint64_t successes_ = 0;
};

}  // namespace steward::policy::lua
