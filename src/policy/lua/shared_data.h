#pragma once

#include <atomic>
#include <mutex>

#include "core/config/config_files.h"
#include "policy/lua/call.h"

namespace steward::policy::lua {

/// The data that a waiting thread shares with the thread that runs Lua. At its deadline the waiting
/// thread cancels the call and continues, wherever Lua is stuck. So the Lua thread uses this data
/// only briefly, and under the mutex.
struct SharedData {
  std::mutex mutex;
  Call* call = nullptr;
  ConfigFiles* files = nullptr;  ///< While a policy is being loaded.
  size_t loading = 0;            ///< The module whose top level runs.
  std::string last_seen;         ///< The last known file and line of the module.
  /// The commands that Lua has started and not yet waited for, each a process group.
  std::vector<pid_t> commands;
  /// Nobody waits for Lua any more. Set under the mutex.
  std::atomic<bool> is_cancelled = false;
};

}  // namespace steward::policy::lua
