#pragma once

#include <sys/types.h>

#include <string_view>

namespace steward::health {

/// Notes a process group that was killed in a check, and may be stuck in the kernel.
void note_killed(std::string_view check, pid_t group);
/// A process of that group that is still there, or 0.
pid_t still_stuck(std::string_view check);

}  // namespace steward::health
