#pragma once

#include "slurm/client/database.h"

namespace steward::billing {

/// Goes through the runs that ended in a span of time, in slices small enough for the memory of
/// slurmdbd and our own. slurmdbd cannot limit an answer, so each slice is sized by the one before.
struct Slices {
  static constexpr int64_t kLongest = 64 * 24 * 3600;

  UnixTime first = 0;  ///< Of what is left. Both ends count.
  UnixTime last = 0;
  int64_t seconds = 300;

  bool is_done() const { return first > last; }
  std::vector<JobRun> next(slurm::Database& database);
};

}  // namespace steward::billing
