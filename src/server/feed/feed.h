#pragma once

#include <list>

#include "core/os/worker.h"
#include "server/feed/follower.h"
#include "server/feed/pace.h"
#include "server/feed/poll.h"

namespace steward::feed {

class PollConsumer {
 public:
  virtual ~PollConsumer() = default;
  /// Returns the delay until the consumer needs the next poll.
  virtual Milliseconds on_poll(Poll& poll) = 0;
};

/// Reads Slurm in the background for all of stewardd: one poll of the controller, and one follower
/// of slurmdbd. The follower and each consumer of polls have their own thread, so a server that
/// hangs blocks only those that need it. Add every consumer before start(), and keep each alive
/// until stop().
class Feed {
 public:
  Feed(slurm::Client& slurm, const TimeSource& time)
      : slurm_(slurm), time_(time), follower_(slurm, time) {}

  /// `thread_name` has at most 15 characters.
  void add(const char* thread_name, PollConsumer& consumer);
  void add(RunConsumer& consumer) { follower_.add(consumer); }
  void start();
  void stop();

  /// Gives the consumer a poll now, and waits at most `timeout` for it to finish.
  void poll_now(const PollConsumer& consumer, Milliseconds timeout = {});
  /// The same for a pass of the follower, for all its consumers.
  void follow_now(Milliseconds timeout = {});
  Follower& follower() { return follower_; }

 private:
  struct Subscription {
    const char* thread_name = nullptr;
    PollConsumer* consumer = nullptr;
    Clock::time_point due;
    /// From this time on, the consumer shares another consumer's poll rather than wait for its own.
    Clock::time_point nearly_due;
    bool is_requested = false;
    std::shared_ptr<Poll> shared;
    std::optional<Worker> worker;
  };

  Milliseconds serve(Subscription& subscription);
  std::shared_ptr<Poll> poll_for(Subscription& subscription);
  Milliseconds follow();

  slurm::Client& slurm_;
  const TimeSource& time_;
  Follower follower_;
  Pace follower_pace_;
  std::atomic<bool> is_round_requested_ = false;
  std::atomic<bool> has_unfinished_pass_ = false;
  std::mutex mutex_;  ///< For the members of the subscriptions, and `is_running_`.
  bool is_running_ = false;
  std::list<Subscription> subscriptions_;
  std::optional<Worker> following_;
};

}  // namespace steward::feed
