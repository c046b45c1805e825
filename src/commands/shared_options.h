#pragma once

#include <CLI/CLI.hpp>

#include "core/cli/table.h"

// The options that several of steward's commands have.
namespace steward::commands {

inline void add_config_option(CLI::App& command, std::string& path) {
  command.add_option("--config", path, "The steward.yaml to read")
      ->type_name("FILE")
      ->capture_default_str();
}

inline CLI::Option* add_json_option(CLI::App& command, cli::Format& format) {
  return command.add_flag_callback(
      "--json", [&format] { format = cli::Format::json; }, "Print JSON");
}

inline void add_format_options(CLI::App& command, cli::Format& format) {
  CLI::Option* csv =
      command.add_flag_callback("--csv", [&format] { format = cli::Format::csv; }, "Print CSV");
  add_json_option(command, format)->excludes(csv);
}

}  // namespace steward::commands
