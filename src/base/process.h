#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/duration.h"
#include "base/file.h"
#include "base/text.h"

namespace steward {

/// Starts a program, found on PATH, with no shell. It reads nothing, writes both its streams to
/// `output`, and has a process group of its own and default signal handling.
pid_t spawn(const Strings& command, const Fd& output);

/// Runs a program to its end and returns all that it wrote. Throws, quoting that output, if it
/// fails; at the deadline it is killed with its children.
std::string run_program(const Strings& command, Milliseconds timeout);

/// The null-terminated array that exec takes. It points into `command`.
std::vector<char*> to_argv(const Strings& command);

/// A wait status as a shell reports it: the exit code, or 128 plus the signal.
int exit_code(int wait_status);

}  // namespace steward
