#pragma once

#include <map>

#include "core/base/duration.h"
#include "server/client/fleet_queries.h"

namespace steward::fleet {

/// stewardd's work on one node, for a fault or for a rolling reboot.
struct Repair {
  /// In this order. A step that does not apply is left out.
  enum class Step : uint8_t {
    draining,
    running,
    resetting,
    rebooting,
    checking,
    validating,
    ending
  };
  static constexpr std::array<std::string_view, 7> kStepNames{
      "draining",  "running the command", "resetting the GPUs",
      "rebooting", "running checks",      "validating",
      "ending"};

  UnixTime began = 0;
  std::string cause;
  /// The node's reason when the repair began. It is empty for a rolling reboot.
  std::string first_reason;
  std::string command;
  bool has_agent = false;
  bool tries_reset = false;  ///< False once a reset has not helped.

  /// The reservation of users in which the current test has been submitted, if any.
  std::string users_reservation;

  Step step = Step::draining;
  uint64_t step_id = 0;  ///< The id of the step's order or job.
  /// Milliseconds in this step. A time in which stewardd could not act does not count.
  int64_t waited = 0;
  bool is_claimed = false;  ///< The node has had our reason.
  UnixTime step_began = 0;
  UnixTime boot_time = 0;  ///< When the step began.
  Strings tests_left;
  /// For `ending`: the reason that the node is to have, or nothing to resume it.
  std::string last_reason;

  bool is_rolling() const { return first_reason.empty(); }
  std::string_view step_name() const { return kStepNames.at(static_cast<size_t>(step)); }
  /// What the node's agent is to do now.
  std::optional<NodeOrder> order() const;
};

/// A validation job that runs on a schedule.
struct ScheduledTest {
  std::string test;
  uint64_t id = 0;
  int64_t waited = 0;
};

struct TestResult {
  UnixTime time = 0;
  bool has_started = false;
  std::optional<double> score;  ///< Higher is better.
  bool is_flagged = false;
};

/// All that must outlast a crash or a failover. Most maps are by node.
struct State {
  uint64_t last_id = 0;
  std::map<std::string, Repair> repairs;
  std::map<std::string, std::vector<UnixTime>> past_repairs;
  std::vector<UnixTime> recent_starts;  ///< For the breaker.
  uint64_t failures_in_a_row = 0;
  UnixTime breaker_tripped = 0;
  /// The reasons of nodes that are to go into quarantine, until Slurm shows that they are.
  std::map<std::string, std::string> to_quarantine;
  std::optional<Rollout> rollout;

  std::map<std::string, ScheduledTest> scheduled;
  std::map<std::string, std::map<std::string, TestResult>> results_by_test;
  Strings working_tests;  ///< Those that have passed in their latest run, on any node.

  // As they were in the previous round, sorted.
  Strings needing_repair;
  Strings quarantined;

  std::string serialized() const;
  static State deserialize(std::string_view text);
};

}  // namespace steward::fleet
