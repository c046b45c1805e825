#pragma once

#include <condition_variable>
#include <ctime>
#include <memory>
#include <mutex>
#include <optional>

#include "base/worker.h"

namespace steward::slurm {

/// A copy of something in slurmctld that is handed out only when it is provably current.
///
/// Slurm stamps each change with the second in which it happened. A copy is therefore current if
/// the stamp has not moved since, unless it was fetched in that same second, when a second change
/// would leave no trace. Failing that, it is current if it was fetched while the caller waited,
/// since the caller holds the lock that a change needs.
template <class Value>
class Snapshot {
 public:
  using Pointer = std::shared_ptr<const Value>;

  /// With no stamp to go by, every use is a fetch.
  explicit Snapshot(const time_t* stamp) : stamp_(stamp) {}

  /// Null if `renewer` cannot deliver in time. Callers share that one wait, so a controller too
  /// busy to answer itself does not pay it for every job.
  Pointer get(Worker& renewer, Milliseconds patience) {
    std::unique_lock lock(mutex_);
    if (is_current()) return value_;
    if (served_ == wanted_) waiting_since_ = Clock::now();
    const uint64_t ticket = ++wanted_;
    renewer.wake();
    const bool is_served = renewed_.wait_until(lock, waiting_since_ + patience,
                                               [&] { return served_ >= ticket || is_current(); });
    return is_served ? value_ : nullptr;
  }

  /// Calls `fetch` if someone is waiting, or if a fetch now would be good for later callers.
  /// Returns whether it did.
  template <class Fetch>
  bool renew(const Fetch& fetch) {
    std::unique_lock lock(mutex_);
    const uint64_t ticket = wanted_;
    const time_t now = std::time(nullptr);
    const time_t stamp = read_stamp();
    // The stamp is 0 until slurmctld has read its configuration.
    if (served_ == ticket && (is_current() || stamp == now || stamp == 0)) return false;
    lock.unlock();
    auto value = std::make_shared<const Value>(fetch());
    lock.lock();
    value_ = std::move(value);
    good_for_stamp_ = stamp_ != nullptr && stamp != now ? std::optional(stamp) : std::nullopt;
    served_ = ticket;
    renewed_.notify_all();
    return true;
  }

  /// Changes a part that needs no proof.
  template <class Change>
  void amend(const Change& change) {
    const std::lock_guard lock(mutex_);
    if (value_) value_ = std::make_shared<const Value>(change(*value_));
  }

  bool is_stale() {
    const std::lock_guard lock(mutex_);
    return !is_current() && read_stamp() != 0;
  }

 private:
  time_t read_stamp() const {
    return stamp_ == nullptr ? 0 : __atomic_load_n(stamp_, __ATOMIC_ACQUIRE);
  }
  bool is_current() const { return good_for_stamp_ == read_stamp(); }

  const time_t* stamp_;
  std::mutex mutex_;
  std::condition_variable renewed_;
  Pointer value_;
  std::optional<time_t> good_for_stamp_;
  uint64_t wanted_ = 0;
  uint64_t served_ = 0;
  Clock::time_point waiting_since_;
};

}  // namespace steward::slurm
