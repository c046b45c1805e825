// `steward fleet status`, and the commands that start or stop stewardd's work on nodes.
#include <set>
#include <thread>

#include "commands/fleet/fleet.h"
#include "core/base/duration.h"
#include "server/client/fleet_columns.h"
#include "slurm/api/host_list.h"

namespace steward::commands {
namespace {

using fleet::FleetRequest;
using fleet::FleetStatus;
using fleet::Rollout;

FleetStatus send_request(const std::string& config, const FleetRequest& request) {
  return from_row<FleetStatus>(ask_fleet(config, FleetRequest::kPath, row_of(request)));
}

std::string status_json(const FleetStatus& status) {
  std::string text;
  JsonWriter json(text);
  json.object([&] {
    json.key("mode").text(status.is_enforced ? "enforce" : "shadow");
    json.key("problem").text(status.problem);
    json.key("breaker_tripped").boolean(status.breaker_tripped != 0);
    json.key("work").array(status.work, [&](const FleetStatus::Work& work) {
      json.object([&] {
        json.key("node").text(work.node);
        json.key("step").text(work.step);
        json.key("cause").text(work.cause);
        json.key("problem").text(work.problem);
        json.key("began").integer(work.began);
      });
    });
    json.key("needing_repair").texts(status.needing_repair);
    json.key("quarantined").texts(status.quarantined);
    json.key("reboot");
    if (!status.rollout) {
      json.null();
      return;
    }
    const Rollout& rollout = *status.rollout;
    json.object([&] {
      json.key("state").text(rollout.phase_name());
      json.key("user").text(rollout.user);
      json.key("waiting").texts(rollout.waiting);
      json.key("done").texts(rollout.done);
      json.key("failed").texts(rollout.failed);
      json.key("skipped").texts(rollout.skipped);
    });
  });
  return text + '\n';
}

void print_status(const FleetStatus& status) {
  if (status.breaker_tripped != 0) {
    fmt::print(
        "Repairs: stopped by the breaker at {}; 'steward fleet reset-breaker' allows them again\n",
        time_text(status.breaker_tripped));
  } else if (!status.problem.empty()) {
    fmt::print("Repairs: {}\n", printable(status.problem));
  } else {
    fmt::print("Repairs: {}\n", status.is_enforced ? "on" : "off (mode: shadow)");
  }
  if (!status.needing_repair.empty())
    fmt::print("Drained and needing a repair: {}\n", slurm::compress_hosts(status.needing_repair));
  if (!status.quarantined.empty())
    fmt::print("In quarantine: {}\n", slurm::compress_hosts(status.quarantined));
  if (const auto& rollout = status.rollout)
    fmt::print("Rolling reboot by {}: {}; {}\n", printable(rollout->user), rollout->phase_name(),
               rollout->progress());
  cli::Table table{.columns = {{"node"}, {"step"}, {"began"}, {"cause"}, {"problem"}}};
  for (const FleetStatus::Work& work : status.work)
    table.rows.push_back({work.node, work.step, time_text(work.began), work.cause, work.problem});
  if (!table.rows.empty()) cli::print_table(table, cli::Format::text);
}

/// Prints each change, until the rolling reboot has no more work.
class RolloutWatch {
 public:
  /// The nodes that have ended before are not shown again.
  explicit RolloutWatch(const Rollout& rollout) {
    for (const Strings* nodes : {&rollout.done, &rollout.failed, &rollout.skipped})
      ended_.insert(nodes->begin(), nodes->end());
  }

  /// Returns the exit code at the end.
  std::optional<int> show(const FleetStatus& status) {
    const Rollout& rollout = status.rollout.value();
    bool is_working = rollout.phase == Rollout::Phase::running;
    for (const FleetStatus::Work& work : status.work) {
      is_working = is_working || work.is_rolling;
      if (work.is_rolling && work.step != "ending")
        show(work.node, work.problem.empty()
                            ? work.step
                            : fmt::format("{}: {}", work.step, printable(work.problem)));
    }
    for (const std::string& node : rollout.done) show(node, "done");
    for (const std::string& node : rollout.failed)
      show(node, fmt::format("failed; see 'steward fleet {}'", node));
    for (const std::string& node : rollout.skipped)
      show(node, "skipped, because it was out of service, or someone has changed its state");
    if (is_working) return std::nullopt;
    fmt::print("The rolling reboot is {}: {}.\n", rollout.phase_name(), rollout.progress());
    return rollout.failed.empty() && rollout.skipped.empty() && rollout.waiting.empty() ? 0 : 1;
  }

 private:
  void show(const std::string& node, const std::string& step) {
    if (ended_.contains(node) || std::exchange(steps_[node], step) == step) return;
    fmt::print("{}  {}: {}\n", time_text(unix_time()), node, step);
    std::fflush(stdout);
  }

  std::set<std::string> ended_;
  std::map<std::string, std::string> steps_;
};

int follow_rollout(const std::string& config, FleetStatus status) {
  fmt::print(
      "stewardd does the work, so you can leave with Ctrl-C. 'steward fleet pause' pauses it.\n");
  const uint64_t id = status.rollout.value().id;
  RolloutWatch watch(status.rollout.value());
  for (bool had_answer = true; status.rollout && status.rollout->id == id;) {
    if (const std::optional<int> code = watch.show(status)) return *code;
    std::this_thread::sleep_for(std::chrono::seconds(1));
    try {
      status = send_request(config, {});
      had_answer = true;
    } catch (const Error& error) {
      if (std::exchange(had_answer, false))
        fmt::print(stderr, "steward: waiting for stewardd: {}\n", error.what());
    }
  }
  throw Error("stewardd no longer has this rolling reboot");
}

}  // namespace

int control_fleet(const std::string& config, FleetRequest::Action action,
                  const FleetOptions& options) {
  FleetRequest request{action, options.rollout};
  if (action == FleetRequest::Action::reboot) {
    request.rollout.id = static_cast<uint64_t>(unix_milliseconds());
    std::set<std::string> seen;
    for (const std::string& node : slurm::expand_hosts(options.hosts)) {
      if (seen.insert(node).second) request.rollout.waiting.push_back(node);
    }
  }
  const FleetStatus status = send_request(config, request);
  if (options.waits &&
      (action == FleetRequest::Action::reboot || action == FleetRequest::Action::proceed))
    return follow_rollout(config, status);
  options.format == cli::Format::json ? fmt::print("{}", status_json(status))
                                      : print_status(status);
  return 0;
}

}  // namespace steward::commands
