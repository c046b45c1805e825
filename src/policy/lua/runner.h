#pragma once

#include <mutex>

#include "policy/lua/helper.h"
#include "policy/lua/suspension.h"

namespace steward::policy::lua {

/// Takes requests through a rule's modules, one at a time and each within the timeout. A helper
/// that has crashed or reached a limit is replaced.
class Runner {
 public:
  /// Loads the modules, or throws.
  Runner(Settings settings, ConfigFiles& files);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  const Settings& settings() const { return settings_; }
  const std::vector<Functions>& functions() const { return functions_; }
  /// The modules, and all the Lua that they took in as they loaded.
  const Helper::Sources& sources() const { return sources_; }

  void run(const ScriptInput& input, std::span<Step> steps);

 private:
  void retry_failed_modules();
  bool await_helper(Call& call, Clock::time_point give_up);
  void run_in_helper(Call& call);
  void replace_helper();

  Settings settings_;  ///< Only load_failure changes, and only under run_mutex_.
  std::vector<Functions> functions_;
  Helper::Sources sources_;

  std::timed_mutex run_mutex_;
  std::optional<Helper> helper_;
  std::string start_failure_;  ///< Why there is no helper.
  std::vector<Suspension> suspensions_;

  std::optional<Clock::time_point> next_try_;  ///< For the modules that failed to load.
};

}  // namespace steward::policy::lua
