#include "policy/lua/runner.h"

namespace steward::policy::lua {
namespace {

/// The longest wait for other jobs, or for modules to load. A client gives up soon afterwards, at
/// Slurm's MessageTimeout.
constexpr auto kLongestWait = std::chrono::seconds(8);
/// The uid that a module's failure to load is counted for.
constexpr uint32_t kNobody = std::numeric_limits<uint32_t>::max();

}  // namespace

Runner::Runner(Settings settings, ConfigFiles& files)
    : settings_(std::move(settings)),
      helper_(std::in_place, settings_, Helper::Sources(), &files),
      suspensions_(settings_.modules.size(), Suspension(settings_.suspend_for)) {
  helper_->await_load(Channel::kNoDeadline);
  if (const auto& failure = helper_->load_failure()) throw Error("{}", failure->cause);
  functions_ = *helper_->functions();
  sources_ = helper_->sources_read();
}

/// The new helper loads the modules in the background.
void Runner::replace_helper() {
  try {
    helper_.emplace(settings_, sources_);
  } catch (const Error& error) {
    start_failure_ = error.what();
  }
}

void Runner::run(const ScriptInput& input, std::span<Step> steps) {
  const auto give_up = Clock::now() + std::max<Milliseconds>(kLongestWait, settings_.timeout);
  const std::unique_lock lock(run_mutex_, give_up);
  // Time spent waiting for other jobs does not count against the timeout, so it cannot be used to
  // bypass a module.
  const auto started = Clock::now();
  Call call(settings_, input, steps, started + settings_.timeout);
  if (lock) retry_failed_modules();
  for (size_t i = 0; i < steps.size(); ++i) {
    const Module& module = settings_.modules[i];
    if (input.request.update ? !functions_[i].modify : !functions_[i].submit) {
      call.skip(i, "the module has no function for this kind of request");
    } else if (lock && !module.load_failure.empty()) {
      call.fail(i, module.load_failure);
    } else if (lock && suspensions_[i].is_suspended_for(input.request.sender, started)) {
      call.fail(i,
                module.path + " is suspended, because it repeatedly crashed or exceeded a limit");
    }
  }
  if (!lock) call.postpone("the site's Lua to finish with other jobs");
  while (await_helper(call, give_up)) run_in_helper(call);
  for (size_t i = 0; lock && i < steps.size(); ++i) {
    if (steps[i].outcome == Outcome::passed || steps[i].outcome == Outcome::rejected)
      suspensions_[i].add_success();
  }
}

/// Gives the modules that failed to load another try, now and then.
void Runner::retry_failed_modules() {
  const auto now = Clock::now();
  if (!next_try_ || now < *next_try_) return;
  next_try_ = now + settings_.suspend_for;
  bool takes_any = false;
  for (size_t i = 0; i < settings_.modules.size(); ++i) {
    std::string& failure = settings_.modules[i].load_failure;
    if (failure.empty() || suspensions_[i].is_suspended_for(kNobody, now)) continue;
    failure.clear();
    takes_any = true;
  }
  if (takes_any) replace_helper();
}

/// False once the call has ended. A module that loaded once may fail to load again, as when it
/// reads a file; the others then go on without it.
bool Runner::await_helper(Call& call, Clock::time_point give_up) {
  if (call.is_open() && !helper_) replace_helper();
  while (call.is_open()) {
    if (!helper_) {
      call.fail(call.module(), start_failure_);
      continue;
    }
    const auto started = Clock::now();
    if (started >= give_up + call.time_used()) {
      call.postpone("the site's Lua to be ready");
      break;
    }
    helper_->await_load(give_up + call.time_used());
    call.allow_more(Clock::now() - started);
    if (helper_->functions()) return true;
    if (const auto failure = helper_->load_failure()) {
      settings_.modules[failure->module].load_failure =
          "the module could not be loaded again: " + failure->cause;
      call.fail(failure->module, settings_.modules[failure->module].load_failure);
      suspensions_[failure->module].add_failure(kNobody, Clock::now());
      next_try_ = Clock::now() + settings_.suspend_for;
      replace_helper();
    }
  }
  return false;
}

void Runner::run_in_helper(Call& call) {
  const Helper::RunEnd end = helper_->run(call);
  if (end == Helper::RunEnd::over_limit)
    suspensions_[call.last_finished()].add_failure(call.request().sender, Clock::now());
  if (end != Helper::RunEnd::chain_ended) replace_helper();
}

}  // namespace steward::policy::lua
