#pragma once

#include <atomic>
#include <mutex>

#include "core/config/config_files.h"
#include "policy/lua/call.h"

namespace steward::policy::lua {

/// What a waiting thread lends to the one that runs Lua. When its time is up it takes the loan back
/// and goes on, wherever Lua is stuck. So Lua uses all this only under the mutex, and briefly.
struct Loan {
  std::mutex mutex;
  Call* call = nullptr;
  ConfigFiles* files = nullptr;  ///< While a policy is being loaded.
  size_t loading = 0;            ///< The module whose top level runs.
  std::string last_seen;         ///< A file and line that the module was lately at.
  /// The commands that Lua has started and not yet waited for, each a process group.
  std::vector<pid_t> commands;
  /// Nobody waits for Lua any more. Set under the mutex.
  std::atomic<bool> is_revoked = false;
};

}  // namespace steward::policy::lua
