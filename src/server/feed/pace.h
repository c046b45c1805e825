#pragma once

#include <algorithm>
#include <utility>

#include "core/base/duration.h"

namespace steward::feed {

/// Chooses the delay between rounds so that Slurm is idle most of the time, however large the site.
class Pace {
 public:
  Milliseconds delay_after(Clock::duration round, Milliseconds interval) {
    const auto taken = std::chrono::duration_cast<Milliseconds>(round);
    // A single slow round, as during an outage or a takeover, says nothing about the site's size.
    const Milliseconds usual = std::min(taken, std::exchange(last_, taken));
    return std::max(interval, std::min<Milliseconds>(usual * 4, std::chrono::minutes(1)));
  }

 private:
  Milliseconds last_{0};
};

}  // namespace steward::feed
