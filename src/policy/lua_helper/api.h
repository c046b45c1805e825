#pragma once

// Lua's C interface, the same from 5.1 to 5.4, and the parts of what a script finds in its state.

#include <lua.hpp>

#include "policy/lua_helper/state.h"

namespace steward::policy::lua {

inline constexpr const char* kSubmit = "slurm_job_submit";
inline constexpr const char* kModify = "slurm_job_modify";

#if LUA_VERSION_NUM == 501
inline constexpr const char* kSearchers = "loaders";
inline void push_globals(lua_State* lua) { lua_pushvalue(lua, LUA_GLOBALSINDEX); }
inline int length_of(lua_State* lua, int index) { return static_cast<int>(lua_objlen(lua, index)); }
#else
inline constexpr const char* kSearchers = "searchers";
inline void push_globals(lua_State* lua) { lua_pushglobaltable(lua); }
inline int length_of(lua_State* lua, int index) { return static_cast<int>(lua_rawlen(lua, index)); }
#endif

inline void push_text(lua_State* lua, std::string_view text) {
  lua_pushlstring(lua, text.data(), text.size());
}

/// Adds a function to the table on top of the stack.
inline void set_function(lua_State* lua, const char* name, lua_CFunction function) {
  lua_pushcfunction(lua, function);
  lua_setfield(lua, -2, name);
}

// job_tables.cpp
void open_job_tables(lua_State* lua);
/// Pushes a list of the arguments for slurm_job_submit or slurm_job_modify.
void push_arguments(lua_State* lua);
/// The __index of the `slurm` table, which makes `jobs` and `reservations` when they are read.
int index_slurm_table(lua_State* lua);

// slurm_table.cpp
void open_slurm_table(lua_State* lua);
void log_script_error(lua_State* lua, const char* message);

// json.cpp: adds the JSON and YAML functions to the table on top of the stack.
void add_json_functions(lua_State* lua);

// commands.cpp: wraps io.popen, os.execute and os.exit.
void open_commands(lua_State* lua);

// sources.cpp
void open_sources(lua_State* lua);
/// Runs a module's top level, and pushes the table that holds its functions.
void push_module(lua_State* lua, const Module& module);

}  // namespace steward::policy::lua
