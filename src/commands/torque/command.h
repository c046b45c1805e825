#pragma once

#include "core/cli/layout.h"
#include "core/cli/options.h"
#include "core/cli/program.h"

namespace steward::torque {

struct Command {
  cli::Program program;
  std::string_view about;
  std::span<const Option> options;
  /// Returns the exit status. Must call slurm::start_client() before it queries Slurm.
  int (*run)(const Arguments&);
  Arguments::Order order = Arguments::Order::any;
};

std::span<const Command* const> commands();

/// Parses the options, runs the command or prints its help, and ends the process.
[[noreturn]] void run(const Command& command, const Strings& words);

}  // namespace steward::torque
