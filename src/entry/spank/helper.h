#pragma once

#include <string>
#include <vector>

#include "entry/spank/hooks.h"

namespace steward::spank {

/// Runs a program that lies beside this plugin, with what it says going to Slurm's log. `variable`
/// is one more NAME=value for it. Returns its wait status.
int run_beside(const char* program, std::vector<std::string> arguments, std::string variable = "");

}  // namespace steward::spank
