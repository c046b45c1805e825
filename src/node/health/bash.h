#pragma once

#include <sys/types.h>

#include "core/os/file.h"
#include "node/health/check.h"
#include "node/health/nhc_conf.h"
#include "node/health/scripts.h"

namespace steward::health {

/// Runs the lines that are not built in. As under NHC, they share one shell. The shell starts with
/// the first such line, and starts again if a line ends it. Its exported variables are kept equal
/// to this process's environment.
class Bash {
 public:
  /// Set once a line has ended the run with `exit 0`.
  static constexpr const char* kHasExited = "STEWARD_EXITED";
  /// NHC's functions that every line can call, besides the checks.
  static constexpr std::string_view kHelpers =
      "die log vlog dbg oecho eecho vecho syslog syslog_flush nhcmain_watchdog_timer";

  Bash(const Scripts& scripts, bool may_act) : scripts_(scripts), may_act_(may_act) {}
  ~Bash();
  Bash(const Bash&) = delete;
  Bash& operator=(const Bash&) = delete;

  const Scripts& scripts() const { return scripts_; }

  /// The result is `skipped`, with no message, if the line's target does not match.
  Result run(const Line& line);

 private:
  std::string start();
  std::string export_commands();
  /// Returns the shell's exit code if the commands have ended the shell.
  std::optional<int> exchange(const std::string& commands, std::string& answer);

  const Scripts& scripts_;
  bool may_act_;
  pid_t pid_ = 0;
  Fd commands_;
  Fd answers_;
  Strings known_variables_;
};

}  // namespace steward::health
