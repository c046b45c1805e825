#pragma once

#include "server/fleet/plan/plan.h"

// The parts of decide().
namespace steward::fleet {

enum class Outcome : uint8_t { repaired, failed, taken_over, given_back };

struct Round {
  const Observation& seen;
  const Settings& settings;
  Plan& plan;
  State& state = plan.state;

  /// It is unique also if the state has been lost.
  uint64_t new_id() const;
  void add(Command::Kind kind, const std::string& node, std::string text = "") const;
  void record(const std::string& node, NodeEvent::Kind kind, std::string text) const;

  bool may_repair() const { return settings.is_enforced && state.breaker_tripped == 0; }
  /// Counts one more start. Returns false if that is not allowed, and may trip the breaker.
  bool take_start() const;
  /// Repairs that fail are slow, so they may never start fast enough to trip the breaker.
  void count_repair(Outcome outcome) const;
  /// For a fault that no check of the node can see. If stewardd may not act, it only alerts.
  void quarantine_or_alert(const NodeRecord& node, const std::string& cause) const;
};

std::string quarantine_reason(std::string_view cause);
bool is_in_repair(const NodeRecord& node);
/// Whether Slurm or the node's checks have taken it out of service.
bool has_failure_reason(const NodeRecord& node);
/// Whether it is out of service for an administrator, for a repair, or in quarantine.
bool is_already_held(const NodeRecord& node);
/// Whether Slurm can reboot the node now, and nobody has asked for that.
bool is_reachable(const NodeRecord& node);

// repair_steps.cpp
/// Returns false when the repair is over.
bool advance(const Round& round, const NodeRecord& node, Repair& repair);

// rollout.cpp
void start_rolling_reboots(const Round& round);
void count_in_rollout(const Round& round, const std::string& node, Outcome outcome);
void stop_rollout(const Round& round, const std::string& why);

// validation.cpp
enum class Verdict : uint8_t { passed, failed, error };
struct Judgement {
  Verdict verdict;
  std::string text;
};
/// Records the result of a job that has ended, and flags the nodes that are too slow.
Judgement judge(const Round& round, const NodeRecord& node, const ValidationTest& test,
                const TestJob& job);
void run_scheduled_tests(const Round& round);
void cancel_unwanted_jobs(const Round& round);

}  // namespace steward::fleet
