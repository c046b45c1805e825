#pragma once

#include <sys/types.h>

namespace steward::lab {

/// False once it has ended, even if no one has collected it yet.
bool is_alive(pid_t pid);

/// Ends all descendants of this process, which must be a subreaper.
void kill_descendants();

}  // namespace steward::lab
