#pragma once

#include <span>
#include <string_view>

// What the `slurm` table of a script takes from Slurm.
namespace steward::slurm {

struct LuaConstant {
  const char* name;
  double value;
};

/// The constants that this release's Lua plugin defines.
std::span<const LuaConstant> lua_constants();

/// Outside a controller the name is empty, unless it is set before any script is loaded.
const char* cluster_name_for_script();
void give_scripts_cluster_name(std::string_view name);

/// `level` is that of slurm.log: 0 for info, 1 for verbose, then the debug levels.
void log_for_script(int level, std::string_view message);
void log_error_for_script(std::string_view message);

/// Parses a time limit with Slurm's own function.
int minutes_of(const char* time);

}  // namespace steward::slurm
