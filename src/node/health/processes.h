#pragma once

#include <sys/types.h>

#include "core/base/text.h"
#include "node/health/match.h"

namespace steward::health {

/// Each value is read from /proc on first use, because most checks need only a few. The values are
/// empty if the process has ended.
class Process {
 public:
  struct State {
    char letter = 'X';
    pid_t parent = 0;
    pid_t group = 0;
    double cpu_seconds = 0;
    double started = 0;     ///< Seconds after boot.
    uint64_t size = 0;      ///< KiB.
    uint64_t resident = 0;  ///< KiB.
    std::string name;

    bool is_alive() const { return letter != 'X' && letter != 'Z'; }
  };

  explicit Process(pid_t pid) : pid_(pid) {}
  static std::vector<Process> all();

  pid_t pid() const { return pid_; }
  uid_t uid();
  std::string user() { return user_name(uid()); }
  /// The command line as ps shows it, and its first word.
  const std::string& command();
  std::string program() { return command().substr(0, command().find(' ')); }
  /// The first word without the colon of a title such as `sshd: /usr/sbin/sshd [listener]`.
  std::string title();
  /// Compares the whole command line, or else the first word with and without that colon.
  bool matches(const Match& match, bool is_whole_line);
  const State& state();

  /// Sends SIGKILL, unless the process has ended or its pid has been reused.
  bool kill();
  std::string description();

  /// The uid as text if the user has no name.
  static std::string user_name(uid_t uid);

 private:
  std::string read(const char* file) const;

  pid_t pid_;
  std::optional<uid_t> uid_;
  std::optional<std::string> command_;
  std::optional<State> state_;
};

/// A match string for a process's user, or a uid. An empty one matches all.
class OwnerMatch {
 public:
  explicit OwnerMatch(const std::string& text) : uid_(parse_number(text)), name_(text) {}

  bool operator()(Process& process) const {
    return name_.text().empty() || (uid_ ? process.uid() == *uid_ : name_(process.user()));
  }

 private:
  std::optional<uint64_t> uid_;
  Match name_;
};

/// One list for all the checks of a run.
std::vector<Process>& processes();

/// MAX_SYS_UID, or what login.defs says.
uid_t last_system_uid();

double seconds_since_boot();

}  // namespace steward::health
