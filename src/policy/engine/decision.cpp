#include "policy/engine/decision.h"

#include <fmt/core.h>

namespace steward::policy {

void Step::fail(std::string_view cause) {
  outcome = Outcome::error;
  refusal = Refusal::failure;
  reason = printable(cause);
}

Decision Decision::refuse(Refusal refusal, std::string reason) {
  return {.answer = Answer::reject, .refusal = refusal, .reason = std::move(reason)};
}

Decision Decision::wait_for(std::string_view subject) {
  return {.answer = Answer::retry,
          .reason =
              fmt::format("The submit policy is waiting for {}. Try again in a moment.", subject)};
}

std::string Decision::user_message() const {
  std::string message;
  const auto add = [&](std::string_view prefix, std::string_view line) {
    if (!message.empty()) message += '\n';
    message.append(prefix).append(printable_with_colour(line));
  };
  for (const Step& step : steps) {
    // A client that tries again would print everything twice.
    if (answer == Answer::retry || !step.takes_effect()) continue;
    for (const std::string& line : step.for_user) add(step.is_from_script ? "" : "note: ", line);
    if (step.mode != Mode::warn || step.outcome != Outcome::rejected) continue;
    for (const std::string_view line : split(step.reason, "\n")) add("warning: ", line);
    if (step.reason.empty())
      add("warning: ", "the submit rule " + step.rule + " would refuse this job");
  }
  if (reason.empty()) return message;
  for (const std::string_view line : lines_of(reason)) add("", line);
  return message;
}

}  // namespace steward::policy
