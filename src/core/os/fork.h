#pragma once

#include <functional>
#include <initializer_list>

#include "core/os/process.h"

// For programs with one thread, which may fork and go on.
namespace steward {

/// Returns what `work` returns in a child process. Throws if it throws, ends the process, or is not
/// done in time; it is then killed, and not waited for, as it may be stuck in the kernel.
std::string run_in_child(const std::function<std::string()>& work, Milliseconds timeout);

/// In a child that may outlive us: closes all files but these, with /dev/null as its three streams.
void close_inherited_files(std::initializer_list<int> kept);

}  // namespace steward
