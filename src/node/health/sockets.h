#pragma once

#include <sys/types.h>

#include "core/base/text.h"

namespace steward::health {

/// NHC takes a socket from netstat, or from ss if there is none, and the two spell it differently.
/// So each fact is here in all its spellings, netstat's first.
struct Socket {
  Strings protocol;
  Strings local;
  Strings remote;
  Strings state;
  Strings type;
  std::optional<uid_t> uid;
  uint64_t inode = 0;

  /// TCP, UDP and Unix ones.
  static std::vector<Socket> all();
};

/// The names of the programs that have it open.
Strings programs_with(const Socket& socket);

}  // namespace steward::health
