#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/duration.h"
#include "base/file.h"
#include "base/text.h"

namespace steward {

/// A child's standard streams. By default it reads nothing, and writes where its parent does.
struct Streams {
  const Fd* input = nullptr;
  const Fd* output = nullptr;
  const Fd* errors = nullptr;
};

/// Starts a program, found on PATH, with no shell. It has a process group of its own and default
/// signal handling.
pid_t spawn(const Strings& command, Streams streams);

/// With both its streams going to `output`.
inline pid_t spawn(const Strings& command, const Fd& output) {
  return spawn(command, {.output = &output, .errors = &output});
}

/// Runs a program to its end and returns all that it wrote. Throws, quoting that output, if it
/// fails; at the deadline it is killed with its children.
std::string run_program(const Strings& command, Milliseconds timeout);

/// The null-terminated array that exec takes. It points into `command`.
std::vector<char*> to_argv(const Strings& command);

/// A wait status as a shell reports it: the exit code, or 128 plus the signal.
int exit_code(int wait_status);

}  // namespace steward
