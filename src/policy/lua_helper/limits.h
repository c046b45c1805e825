#pragma once

#include <cstdint>

// The limits that the kernel puts on the helper.
namespace steward::policy::lua {

/// Limits what C modules can allocate beside Lua's `memory`, makes the helper the first process to
/// be killed if the host runs out of memory, and switches core files off.
void limit_this_process(uint64_t memory);

/// The commands that Lua starts must not inherit the limit on memory.
void lift_memory_limit();
void restore_memory_limit();

}  // namespace steward::policy::lua
