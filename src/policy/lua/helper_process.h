#pragma once

#include "core/os/file.h"

namespace steward::policy::lua {

/// A running steward-lua, with its commands in one process group. The kernel kills that group if
/// this process ends first. No function here waits for more than a moment.
class HelperProcess {
 public:
  /// Throws if it cannot be started. `socket` is the helper's end.
  explicit HelperProcess(const Fd& socket);
  /// Gives the helper a few seconds to end by itself, which it does when its socket is closed.
  ~HelperProcess();
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;

  /// Kills the helper and its commands.
  void kill() const;
  /// For a helper that has closed its socket, such as "crashed with SIGSEGV".
  std::string describe_end() const;

 private:
  pid_t pid_;
  Fd lifeline_;
};

}  // namespace steward::policy::lua
