#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "core/base/duration.h"

namespace steward {

/// A background thread that is safe inside Slurm's daemons: it blocks all signals and catches all
/// exceptions. It starts at once, so declare it after the members that it uses.
class Worker {
 public:
  /// Does a round of work, and returns the delay before the next.
  using Round = std::function<Milliseconds()>;
  static constexpr Milliseconds kUntilWoken = std::chrono::hours(1);

  /// `name` shows in ps and top; at most 15 characters.
  Worker(const char* name, Round round);
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// Ends the current delay, or skips the next.
  void wake();
  /// Like wake(), and also waits until a whole round has run.
  void wake_and_wait(Milliseconds timeout);

 private:
  void run(const char* name, const Round& round);

  std::mutex mutex_;
  std::condition_variable wakeup_;
  std::condition_variable round_ended_;
  uint64_t rounds_begun_ = 1;
  uint64_t rounds_ended_ = 0;
  bool woken_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

/// Starts a detached thread that blocks all signals. `work` must not throw.
void start_detached(const char* name, size_t stack_bytes, std::function<void()> work);

}  // namespace steward
