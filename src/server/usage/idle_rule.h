#pragma once

#include "server/usage/settings.h"

// What to do about a job that is idle. These functions do no I/O.
namespace steward::usage {

/// What has been done about one idle time of one job, and when.
struct IdleProgress {
  std::optional<UnixTime> warned;
  bool is_mail_waiting = false;
  std::optional<UnixTime> delivered;
  std::optional<UnixTime> cancelled;
};

enum class IdleStep : uint8_t { none, warn, confirm_delivery, cancel };

IdleStep next_step(const Action& action, int64_t idle_seconds, const IdleProgress& progress,
                   UnixTime now);

/// A suspended job is idle without being at fault, and Slurm does not say when it was suspended.
/// So all of its suspensions until `now` are taken off.
int64_t seconds_idle(const JobRecord& job, Span idle, UnixTime now);

/// When the action would have warned about a finished run, and cancelled it. These times count from
/// its start.
struct Replayed {
  std::optional<int64_t> warned;
  std::optional<int64_t> cancelled;
};
Replayed replay(const Action& action, const JobRecord& run, const Measurement& measured);

}  // namespace steward::usage
