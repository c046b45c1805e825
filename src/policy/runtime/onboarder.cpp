#include "policy/runtime/onboarder.h"

#include "base/log.h"

namespace steward::policy {
namespace {

/// slurmdbd tells the controller a moment after it tells sacctmgr.
constexpr auto kTimeToArrive = std::chrono::seconds(10);
constexpr auto kPauseAfterFailure = std::chrono::seconds(30);
constexpr auto kTrustInMembership = std::chrono::minutes(10);

}  // namespace

bool Onboarder::Task::has_expired() const {
  const auto age = Clock::now() - finished;
  switch (state) {
    case State::queued: return false;
    case State::added: return age > kTimeToArrive;
    case State::was_member: return age > kTrustInMembership;
    case State::failed: return age > kPauseAfterFailure;
  }
  return true;
}

Onboarder::Onboarder(std::string cluster)
    : cluster_(std::move(cluster)), worker_("steward-onboard", [this] { return work(); }) {}

void Onboarder::request(std::shared_ptr<const Onboarding> onboarding,
                        Onboarding::Association association) {
  const std::lock_guard lock(mutex_);
  if (const auto known = tasks_.find(association);
      known != tasks_.end() && !known->second.has_expired())
    return;
  queue_.emplace_back(std::move(onboarding), association);
  tasks_[std::move(association)] = {};
  worker_.wake();
}

Membership Onboarder::membership(const Onboarding::Association& association) {
  Membership membership{.account = association.second};
  const std::lock_guard lock(mutex_);
  if (const auto known = tasks_.find(association);
      known != tasks_.end() && !known->second.has_expired()) {
    membership.is_member = known->second.state == State::was_member;
    membership.error = known->second.error;
  }
  return membership;
}

Onboarder::Task Onboarder::carry_out(const Onboarding& onboarding,
                                     const Onboarding::Association& association) const {
  const auto& [user, account] = association;
  try {
    if (onboarding.associations(cluster_, user).contains({lowercase(user), account})) {
      return {State::was_member, Clock::now(), ""};
    }
    onboarding.add(cluster_, association);
    log::info("added user {} to account {}", user, account);
    return {State::added, Clock::now(), ""};
  } catch (const Error& error) {
    log::error("cannot add user {} to account {}: {}", user, account, error.what());
    return {State::failed, Clock::now(), error.what()};
  }
}

Milliseconds Onboarder::work() {
  std::unique_lock lock(mutex_);
  while (!queue_.empty()) {
    const auto [onboarding, association] = queue_.front();
    lock.unlock();
    Task done = carry_out(*onboarding, association);
    lock.lock();
    tasks_[association] = std::move(done);
    queue_.pop_front();
  }
  std::erase_if(tasks_, [](const auto& entry) { return entry.second.has_expired(); });
  return Worker::kUntilWoken;
}

}  // namespace steward::policy
