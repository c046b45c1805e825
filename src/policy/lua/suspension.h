#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "core/base/duration.h"

namespace steward::policy::lua {

/// Suspends a module that keeps reaching its limits, so that a queue of jobs cannot make the
/// controller wait for it again and again. One user alone cannot suspend it for the others.
class Suspension {
 public:
  static constexpr size_t kFailuresPerUser = 3;
  static constexpr size_t kFailuresInTotal = 6;
  static constexpr size_t kMostStuckThreads = 32;

  explicit Suspension(Milliseconds period) : period_(period) {}

  /// The failure counts for one period. It also counts for its user as long as `thread` is alive.
  void add_failure(uint32_t uid, Clock::time_point now, std::weak_ptr<const void> thread) {
    failures_.push_back({uid, now + period_, std::move(thread)});
  }

  bool is_suspended_for(uint32_t uid, Clock::time_point now) {
    const auto is_recent = [&](const Failure& failure) { return now < failure.until; };
    std::erase_if(failures_, [&](const Failure& s) { return !is_recent(s) && s.thread.expired(); });
    return std::cmp_greater_equal(std::ranges::count(failures_, uid, &Failure::uid),
                                  kFailuresPerUser) ||
           std::cmp_greater_equal(std::ranges::count_if(failures_, is_recent), kFailuresInTotal) ||
           failures_.size() >= kMostStuckThreads;
  }

 private:
  struct Failure {
    uint32_t uid;
    Clock::time_point until;
    std::weak_ptr<const void> thread;
  };

  Milliseconds period_;
  std::vector<Failure> failures_;
};

}  // namespace steward::policy::lua
