#pragma once

#include <atomic>

#include <limits>
#include "core/base/time_source.h"
#include "server/feed/run_consumer.h"
#include "slurm/client/client.h"

namespace steward::feed {

/// Reads slurmdbd once for all consumers. slurmdbd cannot be asked what has changed, so the
/// follower asks for the runs that ended in a span of time.
///
/// - A consumer's position is the time up to which it has every run. It does not advance while the
///   controller still has records to send to slurmdbd.
/// - A pass reads from two minutes before the position up to now. Each hour one pass is a sweep,
///   which starts a whole day earlier, for records that arrived late or have changed.
/// - A round is one connection to slurmdbd. It usually has a whole pass, but a long pass takes
///   several rounds.
class Follower {
 public:
  static constexpr int64_t kOverlapSeconds = 120;
  static constexpr int64_t kSweepSeconds = 24 * 3600;

  Follower(slurm::Client& slurm, const TimeSource& time) : slurm_(slurm), time_(time) {}

  void add(RunConsumer& consumer) { readers_.push_back({&consumer}); }
  bool has_consumers() const { return !readers_.empty(); }
  Milliseconds interval() const;

  /// `due` leaves out the consumers whose interval has not passed.
  enum class Consumers : uint8_t { all, due };
  /// Returns true if a pass is unfinished, and the next round should start at once.
  bool round(Consumers which = Consumers::all);

  /// For how long the round has waited for slurmdbd or for a consumer. Any thread may ask.
  Milliseconds waiting_for() const;

 private:
  static constexpr UnixTime kNever = std::numeric_limits<UnixTime>::max();

  struct Pass {
    UnixTime next;  ///< The first second that is not read yet.
    /// The position after the pass, or nullopt if the position must stay.
    std::optional<UnixTime> position;
    bool is_sweep;
    UnixTime oldest_withheld = kNever;  ///< The earliest end of a record that was incomplete.
  };

  /// What the follower knows about one consumer.
  struct Reader {
    RunConsumer* consumer;
    std::optional<Pass> pass;
    UnixTime oldest_withheld = kNever;  ///< That of the previous pass.
    Clock::time_point next_round;
    Clock::time_point next_sweep;
    // For the current round.
    bool is_active = false;
    bool has_failed = false;
    UnixTime position = 0;
    Clock::duration time_used{};
  };

  template <class Work>
  void run_for(Reader& reader, const Work& work);
  static void fail(Reader& reader, const std::string& error);
  void read(std::optional<UnixTime> all_arrived_by);
  void begin_pass(Reader& reader, const RunConsumer::Position& position, UnixTime now,
                  std::optional<UnixTime> all_arrived_by);
  void read_ended_runs(slurm::Database& database, UnixTime now);
  void deliver(slurm::Database& database, const std::vector<JobRun>& ended, Reader& reader,
               UnixTime now);
  bool is_withheld(const JobRun& run, UnixTime now);
  void read_open_runs(slurm::Database& database, const std::vector<JobRun>& running,
                      RunConsumer& consumer);
  void end_round(Reader& reader, UnixTime now);
  void start_waiting() { waiting_since_ = time_.steady(); }

  slurm::Client& slurm_;
  const TimeSource& time_;
  std::vector<Reader> readers_;
  std::map<RunKey, UnixTime> incomplete_since_;
  std::atomic<Clock::time_point> waiting_since_{Clock::time_point::max()};
};

}  // namespace steward::feed
