#pragma once

#include <condition_variable>

#include "policy/lua_helper/state.h"

namespace steward::policy::lua {

/// A Lua state on a thread of its own. The caller can stop waiting at a deadline, even while Lua is
/// blocked in the kernel or a C module. The thread then ends as soon as it can.
class Interpreter {
 public:
  /// Lua files by their paths.
  using Sources = ConfigFiles::Contents;

  /// A limit that a module has reached. After a timeout, the caller must still finish the module.
  struct Limit {
    size_t module;
    bool is_time;
    std::string last_seen;  ///< Its file, and if known the line.
  };

  struct LoadFailure {
    size_t module;
    std::string cause;
  };

  /// Starts to load the modules: from `sources`, or else through `files`, which must then outlive
  /// await_first_load(), or else from the disk.
  static std::shared_ptr<Interpreter> start(Settings settings, Sources sources,
                                            ConfigFiles* files = nullptr);

  /// Throws if the modules fail to load, or take too long.
  std::vector<Functions> await_first_load();
  /// Whether the modules are loaded. All callers together wait no longer than
  /// Settings::time_to_load().
  bool await_load(Clock::time_point deadline);
  /// Nullopt if the modules are loaded, or still have time to load.
  std::optional<LoadFailure> load_failure();
  Sources sources();

  /// Runs the loaded modules until the chain ends or a module reaches a limit. After a limit, this
  /// interpreter cannot be used again. One caller at a time.
  std::optional<Limit> run(Call& call);

  /// Lets the thread close the state and end.
  void stop();

 private:
  void serve();
  void serve_calls(State& state);
  std::optional<std::string> read_source(const std::string& path);
  void cancel();

  Settings settings_;
  Clock::time_point started_ = Clock::now();

  SharedData shared_;
  std::condition_variable has_work_;
  std::condition_variable has_answer_;
  std::optional<std::vector<Functions>> functions_;  ///< Once they are loaded.
  std::optional<std::string> failure_;
  Sources sources_;
  std::optional<Limit> limit_;
  bool is_stopping_ = false;
};

}  // namespace steward::policy::lua
