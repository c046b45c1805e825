#pragma once

#include "policy/lua/call.h"
#include "policy/lua/channel.h"
#include "policy/lua/helper_process.h"

namespace steward::policy::lua {

/// A rule's modules in a steward-lua process. Every wait has a deadline, and nothing that the
/// modules do can harm the calling process. For one thread at a time.
class Helper {
 public:
  /// Lua files by their paths.
  using Sources = ConfigFiles::Contents;

  struct LoadFailure {
    size_t module;
    std::string cause;
  };

  /// Starts to load the modules: from `sources`, or else through `files`, or else from the disk.
  /// Throws if the process cannot be started.
  Helper(const Settings& settings, const Sources& sources, ConfigFiles* files = nullptr);

  /// Waits until the modules are loaded or have failed to, but not beyond `give_up`. All callers
  /// together wait no longer than Settings::time_to_load().
  void await_load(Clock::time_point give_up);
  /// Nullopt until the modules are loaded.
  const std::optional<std::vector<Functions>>& functions() const { return functions_; }
  const std::optional<LoadFailure>& load_failure() const { return load_failure_; }
  /// What was read through `files`.
  const Sources& sources_read() const { return sources_read_; }

  enum class RunEnd : uint8_t {
    chain_ended,
    over_limit,  ///< The last module that ran took too long, took too much memory, or crashed.
    was_dead,    ///< The process had ended while it was idle.
  };
  /// Runs the loaded modules. Unless the chain has ended, this helper cannot be used again.
  RunEnd run(Call& call);

 private:
  Helper(const Settings& settings, ConfigFiles* files, std::array<Fd, 2> sockets);

  void send(const ToHelper& message, Clock::time_point deadline);
  void receive_while_loading(Clock::time_point deadline);
  Answer read_source(const std::string& path);
  Run describe(const Call& call, bool is_new_request);
  bool follow_modules(Call& call);
  CallResult await_result(Call& call);
  std::string stop_after_failure(std::string_view on_timeout);

  const Settings& settings_;
  ConfigFiles* files_;
  HelperProcess process_;
  Channel channel_;
  std::string position_;  ///< The file of the running module, and if known the line.

  Clock::time_point started_ = Clock::now();
  std::optional<Clock::time_point> load_deadline_;
  size_t loading_ = 0;
  std::optional<std::vector<Functions>> functions_;
  std::optional<LoadFailure> load_failure_;
  Sources sources_read_;

  std::shared_ptr<const Cluster> cluster_;  ///< The helper keeps what it has read of this one.
};

}  // namespace steward::policy::lua
