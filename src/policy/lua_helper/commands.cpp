// io.popen and os.execute, such that a timeout can name their line; and an os.exit that ends only
// the module.
#include "policy/lua_helper/api.h"
#include "policy/lua_helper/limits.h"

namespace steward::policy::lua {
namespace {

/// Calls the original function that this one replaces.
int run_command(lua_State* lua) {
  State::of(lua).report_position(lua);
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_insert(lua, 1);
  lift_memory_limit();
  const int status = lua_pcall(lua, lua_gettop(lua) - 1, LUA_MULTRET, 0);
  restore_memory_limit();
  return status == 0 ? lua_gettop(lua) : lua_error(lua);
}

int exit(lua_State* lua) {
  State::of(lua).abort(lua, "called os.exit, which a module must not do");
}

}  // namespace

void open_commands(lua_State* lua) {
  for (const auto& [table, name] : {std::pair("io", "popen"), std::pair("os", "execute")}) {
    lua_getglobal(lua, table);
    lua_getfield(lua, -1, name);
    lua_pushcclosure(lua, run_command, 1);
    lua_setfield(lua, -2, name);
  }
  lua_getglobal(lua, "os");
  set_function(lua, "exit", exit);
}

}  // namespace steward::policy::lua
