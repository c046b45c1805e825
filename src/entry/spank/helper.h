#pragma once

#include <string>
#include <vector>

#include "entry/spank/hooks.h"

namespace steward::spank {

/// Runs a program in this plugin's directory, and copies its output to Slurm's log. `variable` is
/// an additional NAME=value for its environment. Returns the wait status.
int run_beside(const char* program, std::vector<std::string> arguments, std::string variable = "");

}  // namespace steward::spank
