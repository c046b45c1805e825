#pragma once

#include <deque>

#include "core/os/worker.h"
#include "policy/engine/context.h"
#include "policy/engine/onboarding.h"

namespace steward::policy {

/// Adds users to accounts in the background, and remembers how that went.
class Onboarder {
 public:
  explicit Onboarder(std::string cluster);

  /// Returns at once. Asking again while it is under way, or soon after, does nothing.
  void request(std::shared_ptr<const Onboarding> onboarding, const std::string& user,
               const Strings& accounts);

  /// Until when a request may wait for this association. It is in the past once the task has
  /// failed.
  Clock::time_point deadline_for(const Onboarding::Association& association);

  /// Called after a wait has timed out. For a while no request waits, because many new users would
  /// otherwise keep the controller locked.
  void stop_waiting();

  /// For an association that the controller does not know of.
  Membership membership(const Onboarding::Association& association);

 private:
  enum class State : uint8_t { queued, added, was_member, failed };
  struct Task {
    State state = State::queued;
    Clock::time_point finished;
    std::string error;
    Clock::time_point deadline;

    bool has_expired() const;
  };

  struct Batch {
    std::shared_ptr<const Onboarding> onboarding;
    std::string user;
    Strings accounts;
  };

  Milliseconds work();
  std::map<std::string, Task> execute(const Batch& batch) const;

  std::string cluster_;
  std::mutex mutex_;
  std::map<Onboarding::Association, Task> tasks_;
  std::deque<Batch> queue_;
  Clock::time_point no_waits_until_;
  Worker worker_;
};

}  // namespace steward::policy
