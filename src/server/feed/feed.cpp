#include "server/feed/feed.h"

#include <malloc.h>

namespace steward::feed {

void Feed::add(const char* thread_name, PollConsumer& consumer) {
  subscriptions_.emplace_back().thread_name = thread_name;
  subscriptions_.back().consumer = &consumer;
}

void Feed::start() {
  const std::lock_guard lock(mutex_);
  is_running_ = true;
  for (Subscription& each : subscriptions_)
    each.worker.emplace(each.thread_name, [this, &each] { return serve(each); });
  if (follower_.has_consumers()) following_.emplace("follower", [this] { return follow(); });
}

void Feed::stop() {
  {
    // No new poll starts from here on, so all threads finish their work at the same time.
    const std::lock_guard lock(mutex_);
    is_running_ = false;
  }
  following_.reset();  // First, because it may be about to wake another thread.
  for (Subscription& each : subscriptions_) each.worker.reset();
}

void Feed::poll_now(const PollConsumer& consumer, Milliseconds timeout) {
  std::unique_lock lock(mutex_);
  Subscription& subscription =
      *std::ranges::find(subscriptions_, &consumer, &Subscription::consumer);
  subscription.is_requested = true;
  if (!is_running_) return;
  lock.unlock();
  subscription.worker->wake_and_wait(timeout);
}

void Feed::follow_now(Milliseconds timeout) {
  if (!following_) return;
  const Clock::time_point deadline = time_.steady() + timeout;
  is_round_requested_ = true;
  do {
    following_->wake_and_wait(std::chrono::ceil<Milliseconds>(deadline - time_.steady()));
  } while (has_unfinished_pass_ && time_.steady() < deadline);
}

/// Null if the consumer needs no poll yet.
std::shared_ptr<Poll> Feed::poll_for(Subscription& subscription) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = time_.steady();
  const bool is_requested = std::exchange(subscription.is_requested, false);
  if (!is_running_ || (!subscription.shared && !is_requested && now < subscription.due))
    return nullptr;
  subscription.nearly_due = Clock::time_point::max();
  if (subscription.shared) return std::move(subscription.shared);

  auto poll = std::make_shared<Poll>(slurm_, time_);
  for (Subscription& other : subscriptions_) {
    if (now < other.nearly_due || other.shared) continue;
    other.shared = poll;
    other.worker->wake();
  }
  return poll;
}

Milliseconds Feed::serve(Subscription& subscription) {
  if (std::shared_ptr<Poll> poll = poll_for(subscription)) {
    const Milliseconds delay = subscription.consumer->on_poll(*poll);
    poll.reset();
    malloc_trim(0);
    const std::lock_guard lock(mutex_);
    subscription.due = time_.steady() + delay;
    subscription.nearly_due = subscription.due - delay / 4;
  }
  const std::lock_guard lock(mutex_);
  if (!is_running_) return Worker::kUntilWoken;
  return std::chrono::ceil<Milliseconds>(subscription.due - time_.steady());
}

Milliseconds Feed::follow() {
  const Clock::time_point began = time_.steady();
  has_unfinished_pass_ = follower_.round(
      is_round_requested_.exchange(false) ? Follower::Consumers::all : Follower::Consumers::due);
  malloc_trim(0);
  const Milliseconds delay =
      follower_pace_.delay_after(time_.steady() - began, follower_.interval());
  return has_unfinished_pass_ ? Milliseconds(0) : delay;
}

}  // namespace steward::feed
