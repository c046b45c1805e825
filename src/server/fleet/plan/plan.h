#pragma once

#include "core/model/node_record.h"
#include "server/fleet/plan/state.h"
#include "server/fleet/settings.h"

// Decides what to do with the nodes. Nothing in this directory reads a clock, Slurm or a database.
// A command follows from the state and from what Slurm shows now. So if a command is lost in a
// crash, the next round gives it again, and a command that has had its effect is not given twice.
namespace steward::fleet {

/// One of stewardd's validation jobs.
struct TestJob {
  uint32_t id = 0;
  bool has_started = false;
  bool is_over = false;
  std::string state;
  int exit_status = 0;
  int64_t seconds = 0;
  std::string comment;  ///< What the script says. It may begin with a score.

  static constexpr std::string_view kNamePrefix = "steward-validate-";
  static std::string name_for(const std::string& test, uint64_t id);
};

struct UsersReservation {
  std::string name;
  UnixTime end = 0;
  bool admits_tests = true;
};

struct Observation {
  UnixTime now = 0;
  Milliseconds elapsed{0};  ///< Since the previous round, without any outage.
  std::map<std::string, NodeRecord> nodes;
  std::set<std::string> reserved;  ///< The nodes that have a reservation of ours.
  /// By node. Slurm would hold the jobs that wait in it if we reserved the node too.
  std::map<std::string, UsersReservation> users_reservations;
  std::map<std::string, TestJob> jobs_by_name;
  /// The nodes whose agents report, with the result of the latest order.
  std::map<std::string, std::optional<NodeOrder::Result>> agents;
  std::map<std::string, std::string> errors;       ///< Of the previous round's commands.
  std::map<std::string, std::string> black_holes;  ///< Found since the previous round.
};

struct Command {
  enum class Kind : uint8_t {
    drain,
    set_failing,
    resume,
    reboot,
    reserve,
    unreserve,
    submit,
    cancel
  };

  Kind kind = Kind::drain;
  std::string node;
  std::string text;  ///< The reason, or the name of the job.
  std::string test;
};

/// For the administrators. The same key is told only once.
struct Alert {
  std::string key;
  std::string subject;
  std::string text;
};

/// Store the state and the events before any command is carried out.
struct Plan {
  State state;
  std::vector<NodeEvent> events;
  std::vector<Alert> alerts;
  std::vector<Command> commands;
};

Plan decide(State state, const Observation& seen, const Settings& settings);

/// Throws if the request cannot be followed.
void apply_request(const FleetRequest& request, State& state);

}  // namespace steward::fleet
