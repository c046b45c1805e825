#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>

namespace steward::portal {

/// Users' requests may be slow. They must not take all of stewardd's threads and database
/// connections, and one user's must not keep the others waiting. Any thread may call it.
class RequestLimit {
 public:
  static constexpr size_t kMostAtWork = 12;
  static constexpr size_t kMostAtWorkForAUser = 4;
  static constexpr size_t kMostWaiting = 256;
  static constexpr size_t kMostWaitingForAUser = 48;

  /// Waits for the request's turn, which lasts until the result is destroyed. Null if too many
  /// wait.
  std::shared_ptr<void> enter(uint32_t uid);

 private:
  struct Counts {
    size_t at_work = 0;
    size_t waiting = 0;
  };
  void leave(uint32_t uid);

  std::mutex mutex_;
  std::condition_variable has_room_;
  Counts all_;
  std::map<uint32_t, Counts> by_user_;
};

}  // namespace steward::portal
