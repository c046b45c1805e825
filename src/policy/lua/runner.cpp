#include "policy/lua/runner.h"

namespace steward::policy::lua {
namespace {

constexpr std::string_view kOtherJobs = "the site's Lua to finish with other jobs";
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
  const auto arrived = Clock::now();
  const auto deadline = arrived + settings_.timeout;
  const std::unique_lock turn(turn_, deadline);
  Call call(settings_, input, steps, deadline);
  if (turn) take_back_modules();
  for (size_t i = 0; i < steps.size(); ++i) {
    const Module& module = settings_.modules[i];
    if (input.request.update ? !functions_[i].modify : !functions_[i].submit) {
      call.skip(i, "it has no function for this");
    } else if (turn && !module.load_failure.empty()) {
      call.fail(i, module.load_failure);
    } else if (turn && suspensions_[i].holds_for(input.request.sender, arrived)) {
      call.fail(i, module.path + " is suspended, as it keeps running into its limits");
    }
  }
  if (!turn) call.postpone(kOtherJobs);

  // Time that others have used up is no fault of the module's, and no way past it.
  auto hurried_from = arrived + settings_.timeout / 10;
  for (; await_interpreter(call); hurried_from = Clock::time_point::max())
    run_until_limit(call, Clock::now() > hurried_from);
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
bool Runner::await_interpreter(Call& call) {
  while (call.is_open()) {
    const bool is_loaded = interpreter_->await_load(call.deadline());
    if (const auto failure = interpreter_->load_failure()) {
      settings_.modules[failure->module].load_failure =
          "it could not be loaded again: " + failure->cause;
      call.fail(failure->module, settings_.modules[failure->module].load_failure);
      suspensions_[failure->module].strike(kNobody, Clock::now(), interpreter_);
      next_try_ = Clock::now() + settings_.suspend_for;
      replace_interpreter();
      if (Clock::now() < call.deadline()) continue;
    } else if (is_loaded && Clock::now() < call.deadline()) {
      return true;
    }
    call.postpone("the site's Lua to be ready");
  }
  return false;
}

void Runner::run_until_limit(Call& call, bool is_hurried) {
  const auto started = Clock::now();
  // Or in a steady queue every call would be hurried, and a hung module never be found out.
  if (is_hurried && call.deadline() - started < 2 * last_run_) {
    call.postpone(kOtherJobs);
    return;
  }
  const std::optional<Interpreter::Limit> limit = interpreter_->run(call);
  last_run_ = limit ? settings_.timeout : Clock::now() - started;
  if (!limit) return;

  if (limit->is_time && (is_hurried || !call.is_running())) {
    call.postpone(kOtherJobs);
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
