#include "policy/lua/call.h"

namespace steward::policy::lua {

Call::Call(const Settings& settings, const ScriptInput& input, std::span<Step> steps,
           Clock::time_point deadline)
    : settings_(settings), input_(input), steps_(steps), deadline_(deadline), job_(job_so_far()) {
  move_on();
}

slurm::JobDesc Call::job_so_far() const {
  slurm::JobDesc job(input_.request, input_.live);
  const auto apply = [&](const auto& change) { job.apply(change); };
  for (const Step& step : input_.earlier) {
    if (step.takes_effect()) step.for_each_change(apply);
  }
  // In shadow mode too a module sees the work of those before it.
  for (const Step& step : steps_.first(next_)) step.for_each_change(apply);
  return job;
}

bool Call::has_result(size_t module) const {
  return module < next_ || steps_[module].outcome != Outcome::skipped ||
         !steps_[module].reason.empty();
}

void Call::skip(size_t module, std::string reason) {
  if (!has_result(module)) steps_[module].reason = std::move(reason);
  move_on();
}

void Call::fail(size_t module, std::string_view cause) {
  if (!has_result(module)) steps_[module].fail(cause);
  move_on();
}

bool Call::ends_chain(const Step& step) const {
  return step.outcome == Outcome::retry ||
         (step.outcome == Outcome::error && !input_.goes_on_after_error) ||
         (step.outcome == Outcome::rejected && !input_.goes_on_after_rejection);
}

std::vector<size_t> Call::next_modules() const {
  std::vector<size_t> modules;
  for (size_t i = next_; i < steps_.size() && !ends_chain(steps_[i]); ++i) {
    if (!has_result(i)) modules.push_back(i);
  }
  return modules;
}

/// Goes past the steps that are settled, or to the end if one of them ends the chain.
void Call::move_on() {
  for (; is_open() && has_result(next_); ++next_) {
    if (ends_chain(step())) {
      for (Step& later : steps_.subspan(next_ + 1)) later.outcome = Outcome::skipped;
      next_ = steps_.size();
      return;
    }
  }
}

bool Call::advance() {
  if (!is_open()) return false;
  is_running_ = true;
  module_started_ = Clock::now();
  module_deadline_ = deadline_;
  // A module that hangs must leave time for those that still have to run.
  if (input_.goes_on_after_error && next_ + 1 < steps_.size())
    module_deadline_ -= (deadline_ - module_started_) / 5;
  return true;
}

Milliseconds Call::time_allowed() const {
  return std::chrono::ceil<Milliseconds>(module_deadline_ - module_started_);
}

void Call::finish(const CallResult& result) {
  is_running_ = false;
  try {
    record(result);
  } catch (const Error& error) {
    step().fail(error.what());
    step().keeps_edits = false;
  }
  if (step().outcome != Outcome::passed && !step().keeps_edits && !step().assignments.empty()) {
    step().assignments.clear();
    job_ = job_so_far();
  }
  step().nanoseconds =
      result.nanoseconds != 0 ? result.nanoseconds : nanoseconds_since(module_started_);
  last_finished_ = next_;
  time_used_ += Clock::now() - module_started_;
  move_on();
}

void Call::record(const CallResult& result) {
  Step& current = step();
  if (result.ending == Ending::not_yet_known) {
    current.outcome = Outcome::retry;
    current.reason = Decision::wait_for(result.cause).reason;
  } else if (result.ending != Ending::returned) {
    current.fail(result.cause);
    current.is_over_limit = result.ending == Ending::over_limit;
    current.keeps_edits = settings_.keeps_edits_on_error && !current.is_over_limit;
    if (current.keeps_edits && !current.assignments.empty()) record_edits();
  } else if (result.result != 0) {
    current.outcome = Outcome::rejected;
    current.error_code = result.result;
    current.reason = join(std::exchange(current.for_user, {}), "\n");
    if (!result.cause.empty()) current.for_log.push_back(result.cause);
    if (current.reason.empty()) current.reason = result.cause;
  } else {
    if (!current.assignments.empty()) record_edits();
    current.outcome = Outcome::passed;
  }
}

void Call::record_edits() {
  JobSpec now = job_.spec();
  step().edits = differences(*spec_, now);
  spec_ = std::move(now);
}

void Call::postpone(std::string_view awaited) {
  if (!is_running_ && !advance()) return;
  finish({.ending = Ending::not_yet_known, .cause = std::string(awaited)});
}

void Call::assign(std::string field, ScriptValue value) {
  if (!job_.can_assign(field, value)) throw Error("job_desc.{} cannot be set", printable(field));
  Assignment assignment{.from = job_.get(field), .to = std::move(value)};
  // Skipping also protects 64-bit fields, which would lose bits in the conversion to double and
  // back.
  if (assignment.from == assignment.to) return;
  assignment.field = std::move(field);

  std::vector<Assignment>& assignments = step().assignments;
  const auto earlier = std::ranges::find(assignments, assignment.field, &Assignment::field);
  if (earlier != assignments.end()) {
    assigned_bytes_ -= earlier->bytes();
    assignment.from = std::move(earlier->from);
    assignments.erase(earlier);
  }
  if (!spec_) spec_ = job_.spec();
  job_.apply(assignment);
  assigned_bytes_ += assignments.emplace_back(std::move(assignment)).bytes();
  if (assigned_bytes_ > settings_.memory)
    throw Error("the job's new values are over the limit of {} MiB", settings_.memory >> 20);
}

void Call::tell_user(std::string_view message) {
  if (message_bytes_ > kMostMessageBytes) return;
  const std::string_view fits = truncate(message, kMostMessageBytes - message_bytes_);
  for (const std::string_view line : lines_of(fits)) step().for_user.emplace_back(line);
  message_bytes_ += message.size() + 1;
  if (message_bytes_ > kMostMessageBytes) {
    step().for_user.push_back(fmt::format("(cut at the limit of {} KiB)", kMostMessageBytes >> 10));
  }
}

bool Call::keep_log_line(std::string_view line) {
  constexpr size_t kMostLines = 1000;
  if (controller() == nullptr || controller()->has_log()) return false;
  if (step().for_log.size() < kMostLines)
    step().for_log.emplace_back(trim(truncate(line, kMostMessageBytes)));
  return true;
}

}  // namespace steward::policy::lua
