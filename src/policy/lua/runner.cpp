#include "policy/lua/runner.h"

namespace steward::policy::lua {
namespace {

/// For other jobs, and for modules to load. A client gives up soon after, at Slurm's
/// MessageTimeout.
constexpr auto kLongestWait = std::chrono::seconds(8);
/// Whom a strike counts against when a module fails to load.
constexpr uint32_t kNobody = std::numeric_limits<uint32_t>::max();

}  // namespace

Runner::Runner(Settings settings, ConfigFiles& files)
    : settings_(std::move(settings)),
      interpreter_(Interpreter::start(settings_, {}, &files)),
      suspensions_(settings_.modules.size(), Suspension(settings_.suspend_for)) {
  functions_ = interpreter_->await_first_load();
  sources_ = interpreter_->sources();
}

Runner::~Runner() { interpreter_->retire(); }

void Runner::replace_interpreter() {
  interpreter_->retire();
  interpreter_ = Interpreter::start(settings_, sources_);
}

void Runner::run(const ScriptInput& input, std::span<Step> steps) {
  const auto give_up = Clock::now() + std::max<Milliseconds>(kLongestWait, settings_.timeout);
  const std::unique_lock turn(turn_, give_up);
  // Time that others have used up is no fault of the module's, and no way past it.
  const auto started = Clock::now();
  Call call(settings_, input, steps, started + settings_.timeout);
  if (turn) take_back_modules();
  for (size_t i = 0; i < steps.size(); ++i) {
    const Module& module = settings_.modules[i];
    if (input.request.update ? !functions_[i].modify : !functions_[i].submit) {
      call.skip(i, "it has no function for this");
    } else if (turn && !module.load_failure.empty()) {
      call.fail(i, module.load_failure);
    } else if (turn && suspensions_[i].holds_for(input.request.sender, started)) {
      call.fail(i, module.path + " is suspended, as it keeps running into its limits");
    }
  }
  if (!turn) call.postpone("the site's Lua to finish with other jobs");
  while (await_interpreter(call, give_up)) run_until_limit(call);
}

/// Gives the modules that failed to load another try, now and then.
void Runner::take_back_modules() {
  const auto now = Clock::now();
  if (!next_try_ || now < *next_try_) return;
  next_try_ = now + settings_.suspend_for;
  bool takes_any = false;
  for (size_t i = 0; i < settings_.modules.size(); ++i) {
    std::string& failure = settings_.modules[i].load_failure;
    if (failure.empty() || suspensions_[i].holds_for(kNobody, now)) continue;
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
          "it could not be loaded again: " + failure->cause;
      call.fail(failure->module, settings_.modules[failure->module].load_failure);
      suspensions_[failure->module].strike(kNobody, Clock::now(), interpreter_);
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
    suspensions_[limit->module].strike(call.request().sender, Clock::now(), interpreter_);
    if (limit->is_time) {
      call.finish({.kind = Ending::Kind::over_limit,
                   .cause = fmt::format("{}: timed out after {} ms", limit->last_seen,
                                        call.time_allowed().count())});
    }
  }
  replace_interpreter();
}

}  // namespace steward::policy::lua
