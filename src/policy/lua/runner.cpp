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
      interpreter_(Interpreter::start(settings_, {}, &files)),
      suspensions_(settings_.modules.size(), Suspension(settings_.suspend_for)) {
  functions_ = interpreter_->await_first_load();
  sources_ = interpreter_->sources();
}

Runner::~Runner() { interpreter_->stop(); }

void Runner::replace_interpreter() {
  interpreter_->stop();
  interpreter_ = Interpreter::start(settings_, sources_);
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
      call.fail(i, module.path +
                       " is suspended, because it repeatedly exceeded its time or memory limit");
    }
  }
  if (!lock) call.postpone("the site's Lua to finish with other jobs");
  while (await_interpreter(call, give_up)) run_until_limit(call);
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
  if (takes_any) replace_interpreter();
}

/// False once the call has ended. A module that loaded once may fail to load again, as when it
/// reads a file; the others then go on without it.
bool Runner::await_interpreter(Call& call, Clock::time_point give_up) {
  while (call.is_open()) {
    const auto started = Clock::now();
    const bool is_loaded = interpreter_->await_load(give_up);
    call.allow_more(Clock::now() - started);
    if (const auto failure = interpreter_->load_failure()) {
      settings_.modules[failure->module].load_failure =
          "the module could not be loaded again: " + failure->cause;
      call.fail(failure->module, settings_.modules[failure->module].load_failure);
      suspensions_[failure->module].add_failure(kNobody, Clock::now(), interpreter_);
      next_try_ = Clock::now() + settings_.suspend_for;
      replace_interpreter();
    } else if (is_loaded) {
      return true;
    }
    if (Clock::now() >= give_up) call.postpone("the site's Lua to be ready");
  }
  return false;
}

void Runner::run_until_limit(Call& call) {
  const std::optional<Interpreter::Limit> limit = interpreter_->run(call);
  if (!limit) return;
  if (limit->is_time && !call.is_running()) {
    // The machine was too busy even to start the module.
    call.allow_more(Clock::now() - call.deadline() + settings_.timeout);
  } else {
    suspensions_[limit->module].add_failure(call.request().sender, Clock::now(), interpreter_);
    if (limit->is_time) {
      call.finish({.kind = CallResult::Kind::over_limit,
                   .cause = fmt::format("{}: timed out after {} ms", limit->last_seen,
                                        call.time_allowed().count())});
    }
  }
  replace_interpreter();
}

}  // namespace steward::policy::lua
