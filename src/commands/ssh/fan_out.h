#pragma once

#include <functional>

#include "core/base/duration.h"
#include "core/base/text.h"

// One command on many hosts, through ssh.
namespace steward::ssh {

struct Plan {
  Strings hosts;
  std::string command;  ///< For the remote shell.
  size_t max_connections = 10;
  unsigned connect_seconds = 10;
  std::optional<Milliseconds> timeout;  ///< From the start of each ssh.
};

struct Reply {
  static constexpr int kTimedOut = -9;
  static constexpr size_t kMaxOutput = size_t{16} << 20;

  std::string host;
  int status = 0;
  std::string output;
  std::string errors;
};

struct Waiting {
  std::string host;
  bool is_connected;
  std::chrono::seconds time;
};

/// Calls `on_reply` when a host finishes, and `on_idle` after each second in which no host
/// finished.
void fan_out(const Plan& plan, const std::function<void(const Reply&)>& on_reply,
             const std::function<void(const std::vector<Waiting>&)>& on_idle);

}  // namespace steward::ssh
