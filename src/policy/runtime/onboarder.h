#pragma once

#include <deque>

#include "base/worker.h"
#include "policy/context.h"
#include "policy/onboarding.h"

namespace steward::policy {

/// Adds users to accounts in the background, and remembers how that went.
class Onboarder {
 public:
  explicit Onboarder(std::string cluster);

  /// Returns at once. Asking again while it is under way, or soon after, does nothing.
  void request(std::shared_ptr<const Onboarding> onboarding, Onboarding::Association association);

  /// For an association that the controller does not know of.
  Membership membership(const Onboarding::Association& association);

 private:
  enum class State : uint8_t { queued, added, was_member, failed };
  struct Task {
    State state = State::queued;
    Clock::time_point finished;
    std::string error;

    bool has_expired() const;
  };

  [[gnu::cold]] Milliseconds work();
  Task carry_out(const Onboarding& onboarding, const Onboarding::Association& association) const;

  std::string cluster_;
  std::mutex mutex_;
  std::map<Onboarding::Association, Task> tasks_;
  std::deque<std::pair<std::shared_ptr<const Onboarding>, Onboarding::Association>> queue_;
  Worker worker_;
};

}  // namespace steward::policy
