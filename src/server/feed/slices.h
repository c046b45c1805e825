#pragma once

#include "slurm/client/database.h"

namespace steward::feed {

/// Reads the runs that ended in a span of time, in slices that fit in slurmdbd's memory and in
/// ours. slurmdbd cannot limit an answer, so the size of each slice is estimated from the previous
/// one.
struct Slices {
  static constexpr int64_t kLongest = 64 * 24 * 3600;

  UnixTime first = 0;  ///< The start of the time that is left. Both ends are included.
  UnixTime last = 0;
  int64_t seconds = 300;

  bool is_done() const { return first > last; }
  std::vector<JobRun> next(slurm::Database& database);
};

}  // namespace steward::feed
