#include "policy/runtime/user_directory.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>
#include <unordered_map>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/os/unix_users.h"
#include "core/os/worker.h"

namespace steward::policy {
namespace {

/// An entry that is older than this is looked up again.
constexpr auto kFresh = std::chrono::seconds(5);
/// Up to this age an entry is still used if the new lookup is slow or fails.
constexpr auto kUsable = std::chrono::minutes(10);
constexpr size_t kStackBytes = size_t{8} << 20;

}  // namespace

class UserDirectory::State : public std::enable_shared_from_this<State> {
 public:
  State(LookUp look_up, Waits waits) : look_up_(std::move(look_up)), waits_(waits) {}

  std::shared_ptr<const User> find(uint32_t uid) {
    const auto now = Clock::now();
    std::unique_lock lock(mutex_);
    Entry& entry = entries_[uid];
    if (!entry.is_pending && (!entry.user || now - entry.asked > kFresh)) ask(uid, entry, now);
    if (entry.is_pending && now < entry.deadline)
      answered_.wait_until(lock, entry.deadline, [&] { return !entry.is_pending; });
    if (entry.is_usable(now) || !entry.is_pending) return entry.user;
    return std::make_shared<User>(
        User{.error = "the user database does not answer", .has_failed = true});
  }

  std::shared_ptr<const User> remember(uint32_t uid, User user) {
    const std::lock_guard lock(mutex_);
    Entry& entry = entries_[uid];
    entry.asked = entry.answered = Clock::now();
    entry.is_from_client = true;
    return entry.user = std::make_shared<User>(std::move(user));
  }

  void stop() {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
    has_work_.notify_all();
  }

 private:
  struct Entry {
    std::shared_ptr<const User> user;
    Clock::time_point answered;
    Clock::time_point asked;
    Clock::time_point deadline;
    bool is_pending = false;
    bool is_from_client = false;

    bool is_usable(Clock::time_point now) const {
      return user && user->error.empty() && (is_from_client || now - answered < kUsable);
    }
  };

  Milliseconds longest_wait(const Entry& entry, Clock::time_point now) const {
    const auto overdue =
        static_cast<size_t>(std::distance(running_.begin(), running_.upper_bound(now)));
    if (overdue == kMostThreads) return {};
    if (entry.is_usable(now)) return waits_.for_renewal;
    const bool is_hung = overdue > 0 && last_answer_ < *std::prev(running_.upper_bound(now));
    return is_hung ? waits_.when_hung : waits_.usually;
  }

  void ask(uint32_t uid, Entry& entry, Clock::time_point now) {
    if (threads_ < kMostThreads && threads_ <= running_.size() + queue_.size()) {
      try {
        start_detached("steward-users", kStackBytes,
                       [self = shared_from_this()] { self->serve(); });
        ++threads_;
      } catch (const Error& error) {
        log::error("{}", error.what());  // The lookup waits for another thread.
      }
    }
    queue_.push_back(uid);
    entry.is_pending = true;
    entry.asked = now;
    entry.deadline = now + longest_wait(entry, now);
    has_work_.notify_one();
  }

  void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      has_work_.wait(lock, [&] { return is_stopping_ || !queue_.empty(); });
      if (is_stopping_) return;
      const uint32_t uid = queue_.front();
      queue_.pop_front();
      const auto due = running_.insert(Clock::now() + waits_.usually);
      lock.unlock();
      auto user = std::make_shared<User>();

      try {
        *user = look_up_(uid);
      } catch (const std::exception& error) {
        user->error = error.what();
        user->has_failed = true;
      }
      lock.lock();
      const auto now = Clock::now();
      // An answer that comes only after the server's own timeout does not show that the server
      // works.
      if (now < *due) last_answer_ = now;
      running_.erase(due);
      Entry& entry = entries_[uid];
      const bool keeps_old = entry.is_usable(now) &&
                             (user->has_failed || (entry.is_from_client && !user->error.empty()));
      if (!keeps_old) entry = {.user = std::move(user), .answered = now, .asked = entry.asked};
      entry.is_pending = false;
      answered_.notify_all();
    }
  }

  LookUp look_up_;
  Waits waits_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable answered_;
  std::unordered_map<uint32_t, Entry> entries_;
  std::deque<uint32_t> queue_;
  std::multiset<Clock::time_point> running_;  ///< When each look-up under way is overdue.
  Clock::time_point last_answer_;
  size_t threads_ = 0;
  bool is_stopping_ = false;
};

User UserDirectory::from_system(uint32_t uid) {
  const auto user = find_user(uid);
  if (!user) return {.error = fmt::format("the controller knows no user with uid {}", uid)};
  return {.name = user->name, .groups = groups_of(*user)};
}

UserDirectory::UserDirectory() : UserDirectory(from_system, {}) {}

UserDirectory::UserDirectory(LookUp look_up, Waits waits)
    : state_(std::make_shared<State>(std::move(look_up), waits)) {}

UserDirectory::~UserDirectory() { state_->stop(); }

std::shared_ptr<const User> UserDirectory::find(uint32_t uid) { return state_->find(uid); }

std::shared_ptr<const User> UserDirectory::remember(uint32_t uid, User user) {
  return state_->remember(uid, std::move(user));
}

}  // namespace steward::policy
