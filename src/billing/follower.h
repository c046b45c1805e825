#pragma once

#include "billing/posting.h"
#include "billing/slices.h"

namespace steward::billing {

/// Keeps the ledger up with slurmdbd, which cannot be asked what has changed. So it reads a window
/// that overlaps the last, asks by id for runs whose end lies outside it, and now and then sweeps a
/// whole day. The window stays open for as long as the controller has records to hand over.
class Follower {
 public:
  explicit Follower(Ledger& ledger) : ledger_(ledger) {}

  /// Throws if it could not finish, and the next round then makes up for it.
  void round(const Settings& settings);

 private:
  using Sketches = std::map<std::pair<int64_t, UnixTime>, UnixTime>;

  /// Returns the time from which they must be read again.
  UnixTime post_ended_runs(slurm::Database& database, const Settings& settings, Slices slices);
  void follow_open_runs(slurm::Database& database, const Settings& settings,
                        const std::vector<JobRun>& running);

  Ledger& ledger_;
  Sketches sketches_;  ///< When each was first seen.
  bool is_continuous_ = false;
  Clock::time_point next_sweep_;
};

}  // namespace steward::billing
