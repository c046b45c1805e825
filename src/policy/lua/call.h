#pragma once

#include "policy/engine/script.h"
#include "policy/lua/protocol.h"

namespace steward::policy::lua {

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
  /// Time spent waiting for a helper does not count against the modules.
  void allow_more(Clock::duration time) { deadline_ += time; }
  /// Asks the client to try again, if any module has not run yet.
  void postpone(std::string_view awaited);

  bool is_open() const { return next_ < steps_.size(); }
  size_t module() const { return next_; }
  /// The modules that run from now on, if each of them accepts the job.
  std::vector<size_t> next_modules() const;
  size_t last_finished() const { return last_finished_; }
  Clock::time_point deadline() const { return is_running_ ? module_deadline_ : deadline_; }
  Milliseconds time_allowed() const;
  /// By the modules that have finished.
  Clock::duration time_used() const { return time_used_; }

  // For the running module.
  const Request& request() const { return input_.request; }
  const Context& context() const { return input_.context; }
  /// Null for a request from the decision log.
  const slurm::Controller* controller() const { return input_.live.controller; }
  const slurm::JobDesc& job() const { return job_; }
  /// Throws if the module has assigned more than its limit of memory.
  void assign(std::string field, ScriptValue value);
  void tell_user(std::string_view message);
  /// False if the line is for the controller's own log.
  bool keep_log_line(std::string_view line);

 private:
  Step& step() { return steps_[next_]; }
  slurm::JobDesc job_so_far() const;
  void record(const CallResult& result);
  void record_edits();
  bool has_result(size_t module) const;
  bool ends_chain(const Step& step) const;
  void move_on();

  const Settings& settings_;
  const ScriptInput& input_;
  std::span<Step> steps_;
  Clock::time_point deadline_;
  size_t next_ = 0;
  size_t last_finished_ = 0;
  slurm::JobDesc job_;
  /// The job before the running module. Set by the first assignment.
  std::optional<JobSpec> spec_;

  bool is_running_ = false;
  Clock::time_point module_started_;
  Clock::time_point module_deadline_;
  Clock::duration time_used_{};
  size_t assigned_bytes_ = 0;
  size_t message_bytes_ = 0;
};

}  // namespace steward::policy::lua
