#include "policy/lua/runner.h"

namespace steward::policy::lua {
namespace {

constexpr std::string_view kOtherJobs = "the site's Lua to finish with other jobs";

}  // namespace

Runner::Runner(Settings settings, ConfigFiles& files)
    : settings_(std::make_shared<const Settings>(std::move(settings))),
      interpreter_(Interpreter::start(settings_, {}, &files)),
      suspensions_(settings_->modules.size(), Suspension(settings_->suspend_for)) {
  functions_ = interpreter_->await_first_load(load_patience());
  sources_ = interpreter_->sources();
}

Runner::~Runner() { interpreter_->retire(); }

/// No job waits for this, so it can be generous.
Milliseconds Runner::load_patience() const {
  return std::max<Milliseconds>(settings_->timeout, std::chrono::seconds(5));
}

void Runner::replace_interpreter() { interpreter_ = Interpreter::start(settings_, sources_); }

void Runner::run(const ScriptInput& input, std::span<Step> steps) {
  const auto arrived = Clock::now();
  const auto deadline = arrived + settings_->timeout;
  const std::unique_lock turn(turn_, deadline);
  for (size_t i = 0; i < steps.size(); ++i) {
    if (input.request.update ? !functions_[i].modify : !functions_[i].submit) {
      steps[i].reason = "it has no function for this";
    } else if (turn && suspensions_[i].holds_for(input.request.sender, arrived)) {
      steps[i].fail(settings_->modules[i].path +
                    " is suspended, as it keeps running into its limits");
    }
  }

  Call call(*settings_, input, steps, deadline);
  if (!turn && call.is_open()) call.postpone(kOtherJobs);
  // Time that others have used up is no fault of the module's, and no way past it.
  for (auto hurried_from = arrived + settings_->timeout / 10; call.is_open();
       hurried_from = Clock::time_point::max()) {
    try {
      run_until_limit(call, hurried_from);
    } catch (const Error& error) {
      if (call.advance()) call.finish({.kind = Ending::Kind::error, .cause = error.what()});
    }
  }
}

void Runner::run_until_limit(Call& call, Clock::time_point hurried_from) {
  if (interpreter_->has_given_up(load_patience())) replace_interpreter();
  if (!interpreter_->await_load(call.deadline()) || Clock::now() >= call.deadline()) {
    call.postpone("the site's Lua to be ready");
    return;
  }
  const auto started = Clock::now();
  const bool is_hurried = started > hurried_from;
  // Or in a steady queue every call would be hurried, and a hung module never be found out.
  if (is_hurried && call.deadline() - started < 2 * last_run_) {
    call.postpone(kOtherJobs);
    return;
  }
  const std::optional<Interpreter::Limit> limit = interpreter_->run(call);
  last_run_ = limit ? settings_->timeout : Clock::now() - started;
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
