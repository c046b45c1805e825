#include "policy/runtime/recent_use_watch.h"

#include "core/base/error.h"

namespace steward::policy {

void RecentUseWatch::follow(const std::string& path) {
  {
    const std::lock_guard lock(mutex_);
    path_ = path;
  }
  if (worker_) worker_->wake();
  if (!worker_ && !path.empty()) worker_.emplace("steward-advise", [this] { return poll(); });
}

std::optional<RecentUse> RecentUseWatch::find(uint32_t uid, const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return uses_ ? uses_->find(uid, name) : std::nullopt;
}

Milliseconds RecentUseWatch::poll() {
  constexpr Milliseconds kInterval = std::chrono::seconds(2);
  std::unique_lock lock(mutex_);
  const std::string path = path_;
  lock.unlock();
  if (const FileStamp stamp = FileStamp::of(path); std::exchange(stamp_, stamp) == stamp)
    return kInterval;
  // The old snapshot is freed after the lock is released.
  std::shared_ptr<const RecentUses> uses;
  try {
    if (!path.empty())
      uses = std::make_shared<RecentUses>(
          RecentUses::deserialize(read_file(path, RecentUses::kLargestFile)));
    error_.clear();
  } catch (const Error& error) {
    error_.report(fmt::format("rule advise has no figures: {}", error.what()));
  }
  lock.lock();
  uses_.swap(uses);
  lock.unlock();
  return kInterval;
}

}  // namespace steward::policy
