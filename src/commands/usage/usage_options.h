#pragma once

#include <CLI/CLI.hpp>

#include "commands/shared_options.h"
#include "commands/usage/usage.h"
#include "server/client/usage_queries.h"

namespace steward::commands {

/// The command line of `steward usage`. Only command_line.cpp includes this, because CLI11 is slow
/// to compile.
class UsageCommandLine {
 public:
  UsageCommandLine(CLI::App& app, std::string& config)
      : config_(config),
        command_(*app.add_subcommand(
            "usage", "Rank what jobs reserved and did not use, in hours and money")),
        replay_(*command_.add_subcommand(
            "replay", "Show which past jobs usage.actions would have cancelled")) {
    using usage::WasteQuery;
    command_.require_subcommand(0, 1);
    add_shared_options(command_);
    add_shared_options(replay_);
    const auto among = [](const auto& names) {
      return CLI::IsMember(Strings(names.begin(), names.end()));
    };
    for (CLI::Option* option :
         {command_.add_option("--by", options_.by, "What each row is")
              ->check(among(WasteQuery::kByNames))
              ->capture_default_str(),
          command_.add_option("--sort", options_.sort, "Which waste ranks the rows")
              ->check(among(WasteQuery::kOrderNames))
              ->capture_default_str(),
          command_.add_option("-u,--user", options_.user, "Only this user's runs")
              ->type_name("USER"),
          command_
              .add_option("-A,--account", options_.account, "Only this account and those below it")
              ->type_name("ACCOUNT"),
          command_.add_option("--top", options_.top, "Number of rows; 0 for all")
              ->check(CLI::Range(0U, 1'000'000U))
              ->capture_default_str()})
      replay_.excludes(option);
  }

  CLI::App& command() { return command_; }
  int run() const {
    return replay_.parsed() ? replay_usage(config_, options_) : rank_usage(config_, options_);
  }

 private:
  void add_shared_options(CLI::App& command) {
    command
        .add_option("--since", options_.since, "Runs that ended since then: 7d, 12h, 2026-03-31")
        ->type_name("WHEN")
        ->capture_default_str();
    add_config_option(command, config_);
    add_format_options(command, options_.format);
  }

  std::string& config_;
  UsageOptions options_;
  CLI::App& command_;
  CLI::App& replay_;
};

}  // namespace steward::commands
