#pragma once

#include <sys/types.h>

#include "core/base/text.h"

namespace steward::lab {

/// False for a zombie too.
bool is_alive(pid_t pid);

/// Kills all descendants of this process, which must be a subreaper.
void kill_descendants();

/// Returns the child's exit code. Ctrl-C reaches the child too, so this process ignores it.
int wait_for_foreground_child(pid_t child);

/// Sets these variables, and removes those that would point a command at another cluster or job.
void use_lab_environment(const Strings& variables);

}  // namespace steward::lab
