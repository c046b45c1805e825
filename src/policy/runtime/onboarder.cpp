#include "policy/runtime/onboarder.h"

#include "core/base/log.h"

namespace steward::policy {
namespace {

/// slurmdbd tells the controller a moment after it tells sacctmgr.
constexpr auto kPropagationTime = std::chrono::seconds(10);
/// Well below Slurm's MessageTimeout.
constexpr auto kLongestWait = std::chrono::seconds(5);
constexpr auto kWaitAfterAdding = std::chrono::seconds(1);
constexpr auto kPauseAfterFailure = std::chrono::seconds(30);
constexpr auto kMembershipLifetime = std::chrono::minutes(10);

}  // namespace

bool Onboarder::Task::has_expired() const {
  const auto age = Clock::now() - finished;
  switch (state) {
    case State::queued: return false;
    case State::added: return age > kPropagationTime;
    case State::was_member: return age > kMembershipLifetime;
    case State::failed: return age > kPauseAfterFailure;
  }
  return true;
}

Onboarder::Onboarder(std::string cluster)
    : cluster_(std::move(cluster)), worker_("steward-onboard", [this] { return work(); }) {}

void Onboarder::request(std::shared_ptr<const Onboarding> onboarding, const std::string& user,
                        const Strings& accounts) {
  const std::lock_guard lock(mutex_);
  Batch batch{std::move(onboarding), user};
  for (const std::string& account : accounts) {
    const auto [task, is_new] = tasks_.try_emplace({user, account});
    if (!is_new && !task->second.has_expired()) continue;
    task->second = {.deadline = Clock::now() + kLongestWait};
    batch.accounts.push_back(account);
  }
  if (batch.accounts.empty()) return;
  queue_.push_back(std::move(batch));
  worker_.wake();
}

Clock::time_point Onboarder::deadline_for(const Onboarding::Association& association) {
  const std::lock_guard lock(mutex_);
  const auto known = tasks_.find(association);
  return known == tasks_.end() || Clock::now() < no_waits_until_ ? Clock::time_point()
                                                                 : known->second.deadline;
}

void Onboarder::stop_waiting() {
  const std::lock_guard lock(mutex_);
  if (Clock::now() >= no_waits_until_) no_waits_until_ = Clock::now() + kPauseAfterFailure;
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

/// Adds all accounts in one call, because the controller applies only one change while a request
/// waits.
std::map<std::string, Onboarder::Task> Onboarder::execute(const Batch& batch) const {
  std::map<std::string, Task> done;
  Strings missing = batch.accounts;
  try {
    const auto existing = batch.onboarding->associations(cluster_, batch.user);
    std::erase_if(missing, [&](const std::string& account) {
      return existing.contains({lowercase(batch.user), account});
    });
    for (const std::string& account : batch.accounts)
      done[account] = {State::was_member, Clock::now()};
    if (!missing.empty()) batch.onboarding->add(cluster_, batch.user, missing);
    for (const std::string& account : missing) {
      log::info("added user {} to account {}", batch.user, account);
      done[account] = {State::added, Clock::now(), "", Clock::now() + kWaitAfterAdding};
    }
  } catch (const Error& error) {
    for (const std::string& account : missing) {
      if (missing.size() > 1) {
        // One account that cannot be joined must not keep the user out of the rest.
        done[account] = execute({batch.onboarding, batch.user, {account}})[account];
      } else {
        log::error("cannot add user {} to account {}: {}", batch.user, account, error.what());
        done[account] = {State::failed, Clock::now(), error.what()};
      }
    }
  }
  return done;
}

Milliseconds Onboarder::work() {
  std::unique_lock lock(mutex_);
  while (!queue_.empty()) {
    const Batch batch = queue_.front();
    lock.unlock();
    std::map<std::string, Task> done = execute(batch);
    lock.lock();
    for (auto& [account, task] : done) tasks_[{batch.user, account}] = std::move(task);
    queue_.pop_front();
  }
  std::erase_if(tasks_, [](const auto& entry) { return entry.second.has_expired(); });
  return Worker::kUntilWoken;
}

}  // namespace steward::policy
