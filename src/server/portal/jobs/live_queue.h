#pragma once

#include "core/os/latest.h"
#include "server/feed/poll.h"

namespace steward::portal {

/// The controller's jobs as of the latest poll, with the changes that the portal has made since.
/// Any thread may call it.
class LiveQueue {
 public:
  struct Jobs {
    UnixTime time = 0;
    std::vector<std::shared_ptr<const JobRecord>> all;  ///< The highest id first.
  };

  /// Null before the first poll that has worked.
  std::shared_ptr<const Jobs> get() const { return latest_.get(); }

  /// Call this on the collector's thread.
  void take(const feed::Poll::TimedQueue& queue);
  /// Takes newer records of one user's jobs. `time` is when they were read, in Unix milliseconds.
  void update(std::vector<JobRecord> records, int64_t time);

 private:
  struct Update {
    std::shared_ptr<const JobRecord> record;
    int64_t time;
  };
  void publish(Jobs jobs);

  Latest<Jobs> latest_;
  std::mutex mutex_;
  /// By job id. A poll that began before them must not undo them.
  std::map<uint32_t, Update> updates_;
};

}  // namespace steward::portal
