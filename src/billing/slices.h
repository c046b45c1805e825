#pragma once

#include "slurm/database.h"

namespace steward::billing {

/// Goes through the runs that ended in a span of time, in slices small enough for the memory of
/// slurmdbd and our own. slurmdbd cannot limit an answer, so each slice is sized by the one before.
struct Slices {
  static constexpr int64_t kLongest = 6 * 3600;

  UnixTime first = 0;  ///< Of what is left. Both ends count.
  UnixTime last = 0;
  int64_t seconds = 300;

  bool is_done() const { return first > last; }

  std::vector<JobRun> next(slurm::Database& database) {
    constexpr int64_t kRunsWanted = 8000;
    const UnixTime end = std::min(first + seconds - 1, last);
    std::vector<JobRun> runs = database.ended_between(first, end);
    first = end + 1;
    const int64_t fitting = seconds * kRunsWanted / (std::ssize(runs) + 1);
    seconds = std::clamp<int64_t>(std::min(fitting, seconds * 2), 1, kLongest);
    return runs;
  }
};

}  // namespace steward::billing
