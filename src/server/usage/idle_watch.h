#pragma once

#include "server/feed/poll.h"
#include "server/usage/idle_rule.h"
#include "server/usage/shared_state.h"

namespace steward::usage {

/// Carries out `usage.actions`. Each step is recorded in the transaction of its notice, and before
/// Slurm is asked to cancel. For one thread.
class IdleWatch {
 public:
  IdleWatch(SharedState& shared, StoreWriter& outbox, slurm::Client& slurm)
      : shared_(shared), outbox_(outbox), slurm_(slurm) {}

  /// Throws after all jobs have had their turn, if any step has failed.
  void round(feed::Poll& poll);

 private:
  struct IdleJob {
    const JobRecord& job;
    const Action& action;
    Span idle;
    int64_t seconds;
  };

  std::optional<Measurement> measure(const JobRecord& job, const Settings& settings) const;
  /// `now` is the controller's time. So a jump of our own clock, or a new leader with another
  /// clock, does not change how long the owner has to react.
  void act_on(const IdleJob& idle, const Settings& settings, UnixTime now);

  SharedState& shared_;
  StoreWriter& outbox_;
  slurm::Client& slurm_;
};

}  // namespace steward::usage
