#pragma once

#include <sys/types.h>

#include "core/os/file.h"
#include "node/health/check.h"
#include "node/health/nhc_conf.h"
#include "node/health/scripts.h"

namespace steward::health {

/// Runs the lines that are not built in. As under NHC they share one shell, which starts with the
/// first of them, and anew after one has ended it. Its exported variables and this process's
/// environment are kept the same.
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

  /// Skipped, with no message, if its target does not match.
  Result run(const Line& line);

 private:
  std::string start();
  std::string catch_up();
  /// Its exit code, if that has ended it.
  std::optional<int> exchange(const std::string& commands, std::string& answer);

  const Scripts& scripts_;
  bool may_act_;
  pid_t pid_ = 0;
  Fd commands_;
  Fd answers_;
  Strings known_variables_;
};

}  // namespace steward::health
