#pragma once

#include "policy/lua/interpreter.h"
#include "policy/lua/suspension.h"

namespace steward::policy::lua {

/// Takes requests through a rule's modules, one at a time and each within the timeout. An
/// interpreter that has run into a limit is replaced, as its globals may be half changed.
class Runner {
 public:
  /// Loads the modules, or throws.
  Runner(Settings settings, ConfigFiles& files);
  ~Runner();
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  const Settings& settings() const { return settings_; }
  const std::vector<Functions>& functions() const { return functions_; }
  /// The modules, and all the Lua that they took in as they loaded.
  const Interpreter::Sources& sources() const { return sources_; }

  void run(const ScriptInput& input, std::span<Step> steps);

 private:
  void retry_failed_modules();
  bool await_interpreter(Call& call, Clock::time_point give_up);
  void run_until_limit(Call& call);
  void replace_interpreter();

  Settings settings_;  ///< Only load_failure changes, and only under run_mutex_.
  std::vector<Functions> functions_;
  Interpreter::Sources sources_;

  std::timed_mutex run_mutex_;
  std::shared_ptr<Interpreter> interpreter_;
  std::vector<Suspension> suspensions_;

  std::optional<Clock::time_point> next_try_;  ///< For the modules that failed to load.
};

}  // namespace steward::policy::lua
