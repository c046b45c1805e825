#pragma once

#include <sys/types.h>

#include "core/base/text.h"

namespace steward::health {

/// NHC reads sockets from netstat, or from ss if netstat is missing, and the two print different
/// spellings. So each field holds every spelling, with netstat's first.
struct Socket {
  Strings protocol;
  Strings local;
  Strings remote;
  Strings state;
  Strings type;
  std::optional<uid_t> uid;
  uint64_t inode = 0;

  /// Every TCP, UDP and Unix socket.
  static std::vector<Socket> all();
};

/// The names of a program that has the socket open.
Strings programs_with(const Socket& socket);

}  // namespace steward::health
