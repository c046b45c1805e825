#pragma once

#include <functional>
#include <initializer_list>

#include "core/os/process.h"

// Only for single-threaded programs, because the child does not call exec.
namespace steward {

/// Runs `work` in a child process and returns its result. Throws if `work` throws, exits or times
/// out. After a timeout the child is killed but not reaped, as it may be stuck in the kernel.
std::string run_in_child(const std::function<std::string()>& work, Milliseconds timeout);

/// Redirects the standard streams to /dev/null, and closes all other descriptors except `kept`.
void close_inherited_files(std::initializer_list<int> kept);

}  // namespace steward
