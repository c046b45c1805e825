#pragma once

#include <CLI/CLI.hpp>

#include "commands/fleet/fleet.h"
#include "commands/shared_options.h"

namespace steward::commands {

/// The command line of `steward fleet`. Only command_line.cpp includes this, because CLI11 is slow
/// to compile.
class FleetCommandLine {
 public:
  FleetCommandLine(CLI::App& app, std::string& config)
      : config_(config),
        command_(*app.add_subcommand(
            "fleet", "Rank nodes by their failures, show a node's history, or reboot nodes")) {
    command_.require_subcommand(0, 1);
    add_history_options();
    using enum fleet::FleetRequest::Action;
    add_json_option(
        add_action(status, "Show the repairs and the rolling reboot that are under way"),
        options_.format);
    add_reboot_options(add_action(reboot, "Reboot nodes a few at a time, each when it is idle"));
    add_action(pause, "Start no further node of the rolling reboot");
    add_wait(add_action(proceed, "Continue a rolling reboot that is paused or has stopped"));
    add_action(cancel, "End the rolling reboot; nodes that are rebooting finish");
    add_action(reset_breaker, "Allow repairs again after too many have started");
  }

  CLI::App& command() { return command_; }
  int run() const {
    if (action_) return control_fleet(config_, *action_, options_);
    return (options_.node.empty() ? rank_fleet : show_timeline)(config_, options_);
  }

 private:
  void add_wait(CLI::App& command) {
    command.add_flag_callback(
        "--no-wait", [this] { options_.waits = false; }, "Return at once; stewardd does the work");
  }

  void add_history_options() {
    CLI::Option* node =
        command_.add_option("node", options_.node, "Show this node's timeline")->type_name("NODE");
    command_.add_option("--since", options_.since, "Only from then on: 7d, 12h, 2026-03-31")
        ->type_name("WHEN")
        ->capture_default_str();
    command_.add_option("--sort", options_.sort, "What ranks the nodes")
        ->check(CLI::IsMember({"failures", "hours", "jobs"}))
        ->capture_default_str()
        ->excludes(node);
    command_.add_option("--top", options_.top, "Number of nodes; 0 for all")
        ->check(CLI::Range(0U, 1'000'000U))
        ->capture_default_str()
        ->excludes(node);
    command_
        .add_flag_callback(
            "--no-jobs", [this] { options_.lists_jobs = false; },
            "Leave the jobs out of the timeline")
        ->needs(node);
    add_format_options(command_, options_.format);
    add_config_option(command_, config_);
  }

  void add_reboot_options(CLI::App& command) {
    fleet::Rollout& rollout = options_.rollout;
    command.add_option("nodes", options_.hosts, "A host list, such as n[001-128]")
        ->type_name("HOSTLIST")
        ->required();
    command.add_option("--at-most", rollout.at_most, "How many nodes are out of service at once")
        ->type_name("N")
        ->check(CLI::Range(1U, 1'000'000U))
        ->required();
    command
        .add_option("--run", rollout.command,
                    "A shell command that runs as root on each node before its reboot")
        ->type_name("COMMAND")
        ->check([](const std::string& text) {
          return trim(text).empty() ? "the command is empty" : "";
        });
    command
        .add_option("--stop-after", rollout.failure_limit, "Stop when this many nodes have failed")
        ->type_name("N")
        ->check(CLI::Range(1U, 1'000'000U))
        ->capture_default_str();
    add_wait(command);
  }

  CLI::App& add_action(fleet::FleetRequest::Action action, const std::string& description) {
    CLI::App& command = *command_.add_subcommand(
        std::string(fleet::FleetRequest{action}.action_name()), description);
    command.callback([this, action] { action_ = action; });
    add_config_option(command, config_);
    return command;
  }

  std::string& config_;
  FleetOptions options_;
  std::optional<fleet::FleetRequest::Action> action_;
  CLI::App& command_;
};

}  // namespace steward::commands
