#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "core/base/duration.h"

namespace steward::policy::lua {

/// Rests a module that keeps running into its limits, so that a queue of jobs cannot make the
/// controller wait for it again and again. One user alone cannot switch it off for the others.
class Suspension {
 public:
  static constexpr size_t kStrikesPerUser = 3;
  static constexpr size_t kStrikesInAll = 6;
  static constexpr size_t kMostStuckThreads = 32;

  explicit Suspension(Milliseconds period) : period_(period) {}

  /// The strike counts for the period, and against its user for as long as `thread` lives.
  void strike(uint32_t uid, Clock::time_point now, std::weak_ptr<const void> thread) {
    strikes_.push_back({uid, now + period_, std::move(thread)});
  }

  bool holds_for(uint32_t uid, Clock::time_point now) {
    const auto is_recent = [&](const Strike& strike) { return now < strike.until; };
    std::erase_if(strikes_, [&](const Strike& s) { return !is_recent(s) && s.thread.expired(); });
    return std::cmp_greater_equal(std::ranges::count(strikes_, uid, &Strike::uid),
                                  kStrikesPerUser) ||
           std::cmp_greater_equal(std::ranges::count_if(strikes_, is_recent), kStrikesInAll) ||
           strikes_.size() >= kMostStuckThreads;
  }

 private:
  struct Strike {
    uint32_t uid;
    Clock::time_point until;
    std::weak_ptr<const void> thread;
  };

  Milliseconds period_;
  std::vector<Strike> strikes_;
};

}  // namespace steward::policy::lua
