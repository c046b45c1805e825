#include "policy/runtime/budget_watch.h"

#include "base/error.h"
#include "base/log.h"

namespace steward::policy {

using namespace std::chrono_literals;

BudgetWatch::BudgetWatch() : worker_("steward-budget", [this] { return look(); }) {}

void BudgetWatch::follow(const std::optional<BudgetSource>& source) {
  {
    const std::lock_guard lock(mutex_);
    // No longer, in case the file system hangs.
    if (source && !source_) unknown_until_ = Clock::now() + 2s;
    source_ = source;
  }
  worker_.wake_and_wait(100ms);
}

Milliseconds BudgetWatch::look() {
  std::unique_lock lock(mutex_);
  if (!source_) return Worker::kUntilWoken;
  const BudgetSource source = *source_;
  lock.unlock();

  std::shared_ptr<const Budget> budget;
  if (const FileStamp stamp = FileStamp::of(source.path); std::exchange(stamp_, stamp) != stamp) {
    try {
      budget = source.read();
      if (!budget) log::error("rule budget: there is no {}; is stewardd running?", source.path);
    } catch (const Error& error) {
      log::error("rule budget: {}", error.what());
    }
  }
  lock.lock();
  unknown_until_.reset();
  // The old balances are better than none.
  if (budget) reservations_.adopt(std::move(budget));
  return 100ms;
}

std::optional<Funds> BudgetWatch::funds(int64_t now) {
  const std::lock_guard lock(mutex_);
  if (unknown_until_ && Clock::now() < *unknown_until_) return std::nullopt;
  if (source_) reservations_.expire(now - source_->reserve_for.count());
  return reservations_.funds();
}

void BudgetWatch::reserve(const std::string& account, Money amount) {
  const std::lock_guard lock(mutex_);
  reservations_.add(unix_milliseconds(), account, amount);
}

}  // namespace steward::policy
