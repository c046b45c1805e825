#include "server/usage/idle_rule.h"

#include "server/notify/outbox.h"

namespace steward::usage {

IdleStep next_step(const Action& action, int64_t idle_seconds, const IdleProgress& progress,
                   UnixTime now) {
  if (idle_seconds < action.warn_after) return IdleStep::none;
  if (!progress.warned) return IdleStep::warn;
  if (!action.cancel_after) return IdleStep::none;
  if (!progress.delivered) {
    // A mail also leaves the outbox when it has been refused for too long.
    const bool is_delivered =
        !progress.is_mail_waiting && now - *progress.warned < notify::kSecondsToTry;
    return is_delivered ? IdleStep::confirm_delivery : IdleStep::none;
  }
  // However late the warning was, the owner has the full time to react.
  const bool is_due = idle_seconds >= *action.cancel_after &&
                      now - *progress.delivered >= *action.cancel_after - action.warn_after;
  return is_due ? IdleStep::cancel : IdleStep::none;
}

int64_t seconds_idle(const JobRecord& job, Span idle, UnixTime now) {
  const int64_t suspended = std::max<int64_t>(now - job.start - job.seconds_used, 0);
  return static_cast<int64_t>(idle.seconds()) - suspended;
}

Replayed replay(const Action& action, const JobRecord& run, const Measurement& measured) {
  Replayed found;
  for (const Span& span : measured.idle(action.idle)) {
    const int64_t seconds = seconds_idle(run, span, run.end);
    const int64_t from = static_cast<int64_t>(span.to) - seconds;
    if (!found.warned && seconds >= action.warn_after) found.warned = from + action.warn_after;
    if (!found.cancelled && action.cancel_after && seconds >= *action.cancel_after)
      found.cancelled = from + *action.cancel_after;
  }
  return found;
}

}  // namespace steward::usage
