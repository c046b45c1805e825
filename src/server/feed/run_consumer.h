#pragma once

#include <set>

#include "core/base/duration.h"
#include "slurm/client/database.h"

namespace steward::feed {

/// Gets the runs in Slurm's accounting, on the follower's thread. A run is delivered many times,
/// while it runs and after it has ended, so the consumer can notice when Slurm changes a record.
/// To get each finished run once, use FinishedJobs.
///
/// If a call throws, the round ends for this consumer alone. Its position stays where it was,
/// so nothing is lost.
class RunConsumer {
 public:
  struct Position {
    UnixTime followed = 0;  ///< The consumer has every run that ended by this time.
    UnixTime earliest = 0;  ///< It wants no run that ended before this time.
    bool needs_sweep = false;
  };

  virtual ~RunConsumer() = default;

  /// The delay between rounds that the consumer wants. Any thread may ask.
  virtual Milliseconds interval() const = 0;

  /// If false, the consumer gets only begin_round(), for other questions to slurmdbd.
  virtual bool wants_runs() const { return true; }

  /// Every run of this round started by `now`.
  virtual Position begin_round(slurm::Database& database, UnixTime now) = 0;
  virtual void on_runs(slurm::Database& /*database*/, const std::vector<JobRun>& /*runs*/) {}
  /// The runs whose end the consumer waits for. The follower asks for these by id, because a job
  /// that is cancelled while suspended ends at the time of its suspension, however long ago.
  virtual std::set<RunKey> open_runs() { return {}; }
  /// Those open runs of which Slurm has no record any more.
  virtual void on_missing(const std::set<RunKey>& /*runs*/) {}
  /// `followed` is the new position. It is nullopt while more runs may arrive for the old one.
  virtual void end_round(std::optional<UnixTime> /*followed*/) {}
  /// The round has failed for this consumer, and end_round() is not called.
  virtual void on_error(const std::string& error) = 0;
};

}  // namespace steward::feed
