#pragma once

#include <atomic>

#include "core/os/worker.h"
#include "core/store/postgres.h"

namespace steward {

/// The right to write one cluster's data in PostgreSQL, which one process has at a time.
///
/// The right is a lock of the database session, and every write uses that session. So a process
/// that has lost the right cannot write, even if it does not know yet. The holder also counts up a
/// heartbeat, and a process that waits ends the holder's session if the heartbeat stops.
class Lease final : public StoreWriter {
 public:
  static constexpr Milliseconds kLongestSilence = std::chrono::seconds(15);

  Lease(const DatabaseLogin& login, const std::string& cluster,
        Milliseconds longest_silence = kLongestSilence);

  /// Throws if the last holder's cluster had none of these controllers, and so is another cluster
  /// with the same name. Call it before each try_acquire(), which stores them.
  void require_same_cluster(const Strings& controllers);
  /// False while another process holds the lease. Call it repeatedly, from one thread.
  bool try_acquire();
  /// The host and process that held the lease at the last failed try_acquire().
  const std::string& holder() const { return holder_; }
  /// Once true, this stays true. Any thread may call it, and it never waits.
  bool is_lost() const;
  /// Asks the database now.
  bool is_still_held();

  void write(const std::function<void(Store&)>& work) override;

 private:
  void end_holder_if_silent();
  Milliseconds beat();

  const Milliseconds longest_silence_;
  const int64_t lock_number_;
  std::mutex mutex_;
  Postgres writer_;
  int64_t session_ = 0;

  std::string controllers_;
  std::string holder_;
  std::pair<int64_t, int64_t> last_seen_;  ///< The holder's session and heartbeat.
  Clock::time_point last_change_;

  /// The heartbeat has its own connection, so that a long transaction does not delay it.
  Postgres heartbeat_;
  std::atomic<Clock::time_point> last_beat_;
  std::atomic<bool> is_acquired_ = false;
  mutable std::atomic<bool> is_lost_ = false;
  std::optional<Worker> beating_;
};

}  // namespace steward
