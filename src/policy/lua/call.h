#pragma once

#include "policy/engine/script.h"
#include "policy/lua/settings.h"

namespace steward::policy::lua {

/// Ends a module in a way that its own pcall cannot catch.
struct OverLimit : Error {
  using Error::Error;
};

/// How a module's function ended.
struct CallResult {
  enum class Kind : uint8_t { returned, error, over_limit, not_yet_known };
  Kind kind = Kind::returned;
  int result = 0;
  std::string cause;
};

/// The progress of one request through the modules: which module runs next, what it may see, and
/// what each one did. This class does not use Lua.
class Call {
 public:
  static constexpr size_t kMostMessageBytes = size_t{64} << 10;

  /// `steps` has a step for each module. A module whose step already has a reason is skipped.
  Call(const Settings& settings, const ScriptInput& input, std::span<Step> steps,
       Clock::time_point deadline);

  // These give a module its result without running it, unless it already has a result.
  void skip(size_t module, std::string reason);
  void fail(size_t module, std::string_view cause);

  /// Starts the clock for the next module. False if the chain has ended.
  bool advance();
  void finish(const CallResult& result);
  /// Time spent waiting for an interpreter does not count against the modules.
  void allow_more(Clock::duration time) { deadline_ += time; }
  /// Asks the client to try again, if any module has not run yet.
  void postpone(std::string_view awaited);

  bool is_open() const { return next_ < steps_.size(); }
  bool is_running() const { return is_running_; }
  size_t module() const { return next_; }
  Clock::time_point deadline() const { return is_running_ ? module_deadline_ : deadline_; }
  Milliseconds time_allowed() const;

  // For the running module.
  const Request& request() const { return input_.request; }
  const Context& context() const { return input_.context; }
  /// Null for a request from the decision log.
  const slurm::Controller* controller() const { return input_.live.controller; }
  const slurm::JobDesc& job() const { return job_; }
  void assign(std::string field, ScriptValue value);
  void tell_user(std::string_view message);
  /// False if the line is for the controller's own log.
  bool keep_log_line(std::string_view line);
  /// Both throw if the user database has not answered.
  ScriptValue user_name() const;
  bool may_use(const Partition& partition) const;

 private:
  Step& step() { return steps_[next_]; }
  const User& user() const;
  slurm::JobDesc job_so_far() const;
  void record(const CallResult& result);
  void record_edits();
  bool has_result(size_t module) const;
  void move_on();

  const Settings& settings_;
  const ScriptInput& input_;
  std::span<Step> steps_;
  Clock::time_point deadline_;
  size_t next_ = 0;
  slurm::JobDesc job_;
  std::optional<JobSpec>
      spec_;  ///< The job before the running module. Set by the first assignment.

  bool is_running_ = false;
  Clock::time_point module_started_;
  Clock::time_point module_deadline_;
  size_t assigned_bytes_ = 0;
  size_t message_bytes_ = 0;
};

}  // namespace steward::policy::lua
