#pragma once

#include <atomic>

#include "server/billing/posting.h"
#include "server/feed/slices.h"

namespace steward::billing {

/// Keeps the ledger up with slurmdbd, which cannot be asked what has changed. So it reads a window
/// that overlaps the last, asks by id for runs whose end lies outside it, and now and then sweeps a
/// whole day. The window stays open for as long as the controller has records to hand over.
class Follower {
 public:
  explicit Follower(Ledger& ledger) : ledger_(ledger) {}

  /// Throws if it could not finish, and the next round then makes up for it.
  /// Returns whether the ledger now has every run that had ended when the round began.
  bool round(const Settings& settings);

  /// For how long the round has been waiting for one answer of slurmdbd. From any thread.
  Milliseconds waiting_for() const;
  /// Whether slurmdbd showed the hierarchy of accounts in the last round.
  bool sees_accounts() const { return sees_accounts_; }

 private:
  using Sketches = std::map<std::pair<int64_t, UnixTime>, UnixTime>;

  /// Returns the time up to which it has posted all that slurmdbd has.
  UnixTime read_accounting(const Settings& settings);
  /// Returns the time from which they must be read again.
  UnixTime post_ended_runs(slurm::Database& database, const Settings& settings, Slices slices);
  void follow_open_runs(slurm::Database& database, const Settings& settings,
                        const std::vector<JobRun>& running);

  void note_progress() { waiting_since_ = Clock::now(); }

  Ledger& ledger_;
  std::atomic<Clock::time_point> waiting_since_{Clock::time_point::max()};
  bool sees_accounts_ = true;
  Sketches sketches_;  ///< When each was first seen.
  bool is_continuous_ = false;
  Clock::time_point next_sweep_;
};

}  // namespace steward::billing
