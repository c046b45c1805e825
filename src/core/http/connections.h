#pragma once

#include <map>
#include <mutex>

#include "core/os/worker.h"

namespace steward::http {

/// Cuts off clients that dawdle, however little they send at a time. When there are too many, the
/// one that has dawdled longest makes room, so that a prompt client always gets in.
class Connections {
 public:
  static constexpr size_t kMost = 128;
  /// In a burst there may be this many, as long as none has been slow for a second.
  static constexpr size_t kMostEver = 384;
  static constexpr Milliseconds kToAsk = std::chrono::seconds(5);
  static constexpr Milliseconds kToRead = std::chrono::seconds(60);

  Connections();

  void opened(int socket);
  /// It is waiting for us, and is left alone.
  void has_asked(int socket);
  void is_answered(int socket);
  /// Before the socket is closed.
  void closed(int socket);

 private:
  struct Turn {
    Clock::time_point since;
    Clock::time_point deadline;
  };
  Milliseconds cut_off_the_late();

  std::mutex mutex_;
  /// The connections whose turn it is.
  std::map<int, Turn> turns_;
  Worker watch_;
};

}  // namespace steward::http
