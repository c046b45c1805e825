#pragma once

#include <atomic>

#include "core/base/time_source.h"
#include "server/feed/run_consumer.h"
#include "slurm/client/client.h"

namespace steward::feed {

/// Reads slurmdbd once for all consumers. slurmdbd cannot be asked what has changed. So each round
/// reads a window of time that overlaps the previous one, and each hour a sweep reads a whole day
/// again. A position does not advance while the controller still has records to send to slurmdbd.
class Follower {
 public:
  static constexpr int64_t kOverlapSeconds = 120;
  static constexpr int64_t kSweepSeconds = 24 * 3600;

  Follower(slurm::Client& slurm, const TimeSource& time) : slurm_(slurm), time_(time) {}

  void add(RunConsumer& consumer) { consumers_.push_back({&consumer}); }
  bool has_consumers() const { return !consumers_.empty(); }
  Milliseconds interval() const;

  /// Returns true if a consumer is still catching up, and the next round should start at once.
  bool round();

  /// For how long the round has waited for one answer from slurmdbd. Any thread may ask.
  Milliseconds waiting_for() const;

 private:
  /// One reading of a consumer's window. A long one takes several rounds.
  struct Pass {
    UnixTime next;  ///< The first second that is not read yet.
    /// The position at the end of the pass, or nullopt if it stays.
    std::optional<UnixTime> followed;
    bool is_sweep;
  };

  struct Consumer {
    RunConsumer* calls;
    std::optional<Pass> pass;
    Clock::time_point next_sweep;
    // For the current round.
    bool is_active = false;
    UnixTime followed = 0;
    Clock::duration time_used{};
  };

  template <class Call>
  void call(Consumer& consumer, const Call& call);
  void read(std::optional<UnixTime> all_arrived_by);
  void begin_pass(Consumer& consumer, const RunConsumer::Position& position, UnixTime now,
                  std::optional<UnixTime> all_arrived_by);
  void read_ended_runs(slurm::Database& database, UnixTime now);
  void remove_incomplete(std::vector<JobRun>& runs, UnixTime now);
  void read_open_runs(slurm::Database& database, const std::vector<JobRun>& running,
                      RunConsumer& consumer);
  void end_round(Consumer& consumer, UnixTime now);
  UnixTime oldest_awaited_end(UnixTime now) const;
  void start_waiting() { waiting_since_ = time_.steady(); }

  struct Incomplete {
    UnixTime first_seen;
    UnixTime end;
    bool is_awaited = true;
  };

  slurm::Client& slurm_;
  const TimeSource& time_;
  std::vector<Consumer> consumers_;
  std::map<RunKey, Incomplete> incomplete_;
  std::atomic<Clock::time_point> waiting_since_{Clock::time_point::max()};
};

}  // namespace steward::feed
