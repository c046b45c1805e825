#pragma once

#include "core/model/job_record.h"
#include "core/model/node_event.h"

// How commands ask stewardd about nodes, and start or stop its work on them. Each is sent as a row:
// see fleet_columns.h.
namespace steward::fleet {

/// The answer is the events, the oldest first.
struct TimelineQuery {
  static constexpr const char* kPath = "/api/v1/fleet/timeline";
  /// For any user: only the faults, and of their texts only what kind of fault it was.
  static constexpr const char* kFaultsPath = "/api/v1/fleet/faults";

  std::string nodes;  ///< A host list.
  UnixTime since = 0;
  UnixTime until = 0;

  /// The epilog's checks may be the first to see a fault.
  static TimelineQuery for_run(const JobRecord& run) {
    constexpr int64_t kSecondsAfterEnd = 2;
    return {run.nodes, run.start, (run.end == 0 ? unix_time() : run.end) + kSecondsAfterEnd};
  }
};

/// The request is the earliest time. The answer has the nodes with any event, the worst first.
struct NodeTotals {
  static constexpr const char* kPath = "/api/v1/fleet/ranking";

  std::string node;
  int64_t failures = 0;  ///< How often the checks or Slurm have taken it out of service.
  int64_t manual_drains = 0;
  int64_t seconds_out = 0;
  int64_t jobs_lost = 0;
  int64_t xids = 0;
  int64_t reboots = 0;
  std::string reason;  ///< Empty while it is in service.
};

/// A rolling reboot.
struct Rollout {
  enum class Phase : uint8_t { running, paused, stopped, cancelled, finished };
  static constexpr std::array<std::string_view, 5> kPhaseNames{"running", "paused", "stopped",
                                                               "cancelled", "finished"};

  uint64_t id = 0;
  std::string user;
  std::string command;
  uint64_t at_most = 1;
  uint64_t failure_limit = 2;
  Strings waiting;

  Phase phase = Phase::running;
  Strings done;
  Strings failed;
  Strings skipped;
  uint64_t new_failures = 0;  ///< Since it was started or continued.
  std::string why_stopped;

  bool is_over() const { return phase >= Phase::cancelled; }
  std::string_view phase_name() const { return kPhaseNames.at(static_cast<size_t>(phase)); }
  /// `3 done, 1 failed (n4), 12 waiting`.
  std::string progress() const;
};

struct FleetStatus {
  struct Work {
    std::string node;
    std::string step;
    std::string cause;
    UnixTime began = 0;
    bool is_rolling = false;
    std::string problem;  ///< Why the step does not go on.
  };

  bool is_enforced = false;
  UnixTime breaker_tripped = 0;
  std::vector<Work> work;
  Strings needing_repair;  ///< No repair of these has started.
  Strings quarantined;
  std::optional<Rollout> rollout;
  std::string problem;  ///< Why no node can be repaired.
};

/// The answer is the FleetStatus.
struct FleetRequest {
  static constexpr const char* kPath = "/api/v1/fleet/control";
  enum class Action : uint8_t { status, reboot, pause, proceed, cancel, reset_breaker };

  Action action = Action::status;
  Rollout rollout;  ///< For `reboot`. A request with the id of the latest one does nothing.

  std::string_view action_name() const {
    constexpr std::array kNames{"status", "reboot", "pause", "continue", "cancel", "reset-breaker"};
    return kNames.at(static_cast<size_t>(action));
  }
};

}  // namespace steward::fleet
