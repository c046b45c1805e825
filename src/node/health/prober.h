#pragma once

#include <sys/types.h>

#include "core/os/file.h"
#include "node/health/bash.h"

namespace steward::health {

/// A child process that runs lines on request, one at a time. A thread would not work, because a
/// thread that is stuck on a dead mount cannot be killed and keeps its process from exiting.
class Prober {
 public:
  struct Setup {
    std::span<const Line> lines;
    const Scripts& scripts;
    bool may_act;
    bool is_booting;
    bool is_gate;
    bool reads_only_kernel_log;
    Milliseconds timeout;
  };

  /// `variables` become its environment.
  Prober(const Setup& setup, const Strings& variables);
  ~Prober();
  Prober(const Prober&) = delete;
  Prober& operator=(const Prober&) = delete;

  /// Updates `variables` if the line sets any. If `run_deadline` comes before the line's own
  /// deadline and ends the line, the result is unknown.
  Result run_line(size_t index, Strings& variables, Clock::time_point run_deadline);

  /// Whether the process has crashed, or was killed at a deadline.
  bool is_lost() const { return is_lost_; }
  pid_t group() const { return pid_; }

 private:
  void serve() const;
  Result abandon(Status status, std::string message);

  const Setup& setup_;
  Fd socket_;
  pid_t pid_ = 0;
  bool is_lost_ = false;
};

}  // namespace steward::health
