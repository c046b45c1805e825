#pragma once

#include <map>
#include <mutex>

#include "core/os/worker.h"

namespace steward::http {

/// Closes the connections of slow clients, even if they keep sending a little. When too many are
/// open, a new connection closes the oldest, so that a fast client is always served.
class Connections {
 public:
  static constexpr size_t kMost = 128;
  /// In a burst there may be this many, as long as none has been slow for a second.
  static constexpr size_t kMostInBurst = 384;
  static constexpr Milliseconds kRequestTimeout = std::chrono::seconds(5);
  static constexpr Milliseconds kReplyTimeout = std::chrono::seconds(60);

  Connections();

  void opened(int socket);
  /// The client now waits for us, so no deadline applies.
  void request_received(int socket);
  void reply_ready(int socket);
  /// Call this before the socket is closed.
  void closed(int socket);

 private:
  struct Wait {
    Clock::time_point since;
    Clock::time_point deadline;
  };
  Milliseconds close_overdue();

  std::mutex mutex_;
  /// The connections for which we are waiting.
  std::map<int, Wait> waits_;
  Worker watch_;
};

}  // namespace steward::http
