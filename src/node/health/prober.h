#pragma once

#include <sys/types.h>

#include "core/os/file.h"
#include "node/health/bash.h"

namespace steward::health {

/// A child process that carries out lines, one at a time as it is told. A thread would not do: one
/// that is stuck on a dead mount cannot be killed, and keeps its process from ending.
class Prober {
 public:
  struct Setup {
    std::span<const Line> lines;
    const Scripts& scripts;
    bool may_act;
    bool is_booting;
    bool is_gate;
    Milliseconds timeout;
  };

  /// `variables` become its environment.
  Prober(const Setup& setup, const Strings& variables);
  ~Prober();
  Prober(const Prober&) = delete;
  Prober& operator=(const Prober&) = delete;

  /// Brings `variables` up to date if the line sets any. If it is cut off by the `last_moment` and
  /// not by its own deadline, it is unknown.
  Result ask(size_t index, Strings& variables, Clock::time_point last_moment);

  /// Once it has crashed, or was killed at a deadline.
  bool is_lost() const { return is_lost_; }
  pid_t group() const { return pid_; }

 private:
  void serve() const;
  Result lose(Status status, std::string message);

  const Setup& setup_;
  Fd line_;
  pid_t pid_ = 0;
  bool is_lost_ = false;
};

}  // namespace steward::health
