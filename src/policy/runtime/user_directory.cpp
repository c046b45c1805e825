#include "policy/runtime/user_directory.h"

#include "base/error.h"
#include "base/unix_users.h"

namespace steward::policy {
namespace {

/// An older answer is asked for again.
constexpr auto kFresh = std::chrono::seconds(5);
/// Up to this age it still serves if the new one is slow or fails.
constexpr auto kUsable = std::chrono::minutes(10);

}  // namespace

User UserDirectory::from_system(uint32_t uid) {
  const auto user = find_user(uid);
  if (!user) return {.error = fmt::format("the controller knows no user with uid {}", uid)};
  return {.name = user->name, .groups = groups_of(*user)};
}

UserDirectory::UserDirectory(LookUp look_up)
    : look_up_(std::move(look_up)),
      worker_("steward-users", [this] { return answer_questions(); }) {}

std::shared_ptr<const User> UserDirectory::find(uint32_t uid, Milliseconds patience) {
  const auto now = Clock::now();
  std::unique_lock lock(mutex_);
  Entry& entry = entries_[uid];
  if (!entry.is_pending && (!entry.user || now - entry.asked > kFresh)) {
    questions_.push_back(uid);
    entry.is_pending = true;
    entry.asked = now;
    worker_.wake();
  }
  if (entry.is_pending && now < entry.asked + patience) {
    answered_.wait_until(lock, entry.asked + patience, [&] { return !entry.is_pending; });
  }
  return now - entry.answered < kUsable ? entry.user : nullptr;
}

Milliseconds UserDirectory::answer_questions() {
  std::unique_lock lock(mutex_);
  while (!questions_.empty()) {
    const uint32_t uid = questions_.front();
    lock.unlock();
    auto user = std::make_shared<User>();
    bool has_failed = false;
    try {
      *user = look_up_(uid);
    } catch (const Error& error) {
      user->error = error.what();
      has_failed = true;
    }
    lock.lock();
    Entry& entry = entries_[uid];
    if (!has_failed || !entry.user || Clock::now() - entry.answered >= kUsable) {
      entry.user = std::move(user);
      entry.answered = Clock::now();
    }
    entry.is_pending = false;
    questions_.pop_front();
    answered_.notify_all();
  }
  return Worker::kUntilWoken;
}

}  // namespace steward::policy
