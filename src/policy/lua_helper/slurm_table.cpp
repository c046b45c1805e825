// The global `slurm`: its functions and constants.
#include "policy/lua_helper/api.h"
#include "slurm/lua/library.h"

namespace steward::policy::lua {
namespace {

/// Slurm's functions take their text from the last argument, whatever comes before it.
const char* last_text(lua_State* lua) {
  const char* text = lua_gettop(lua) > 0 ? lua_tostring(lua, -1) : nullptr;
  return text == nullptr ? "(null)" : text;
}

/// Lines at the usual levels are sent at once, so that a crash does not lose them.
void send_log_line(lua_State* lua, bool is_error, int level, const char* message) {
  State& state = State::of(lua);
  state.guard(lua, [&] {
    const LogLine line{is_error, level, message};
    if (level > 0) {
      state.link().queue(line);
    } else {
      state.link().send(line);
    }
  });
}

int log(lua_State* lua) {
  const char* message = last_text(lua);
  const auto level = static_cast<int>(lua_gettop(lua) > 1 ? lua_tointeger(lua, -2) : 0);
  send_log_line(lua, false, level, message);
  return 0;
}

int log_error(lua_State* lua) {
  log_script_error(lua, last_text(lua));
  return 0;
}

int user_msg(lua_State* lua) {
  const char* message = last_text(lua);
  State& state = State::of(lua);
  state.with_request(lua,
                     [&](RemoteRequest& /*request*/) { state.link().queue(UserMessage{message}); });
  return 0;
}

int time_str2mins(lua_State* lua) {
  lua_pushnumber(lua, slurm::minutes_of(lua_gettop(lua) > 0 ? lua_tostring(lua, -1) : nullptr));
  return 1;
}

int get_qos_priority(lua_State* lua) {
  const char* name = last_text(lua);
  std::optional<double> priority;
  State::of(lua).with_request(lua, [&](RemoteRequest& request) {
    for (const ScriptValue& value : request.qos_priority(name)) priority = std::get<double>(value);
  });
  if (!priority) return 0;
  lua_pushnumber(lua, *priority);
  return 1;
}

/// A function like string.format that hands its result to another in the `slurm` table.
struct Formatter {
  const char* name;
  const char* sink;
  std::optional<int> level;
};

constexpr std::array kFormatters{
    Formatter{"log_user", "user_msg"}, Formatter{"log_error", "error"},
    Formatter{"log_info", "log", 0},   Formatter{"log_verbose", "log", 1},
    Formatter{"log_debug", "log", 2},  Formatter{"log_debug2", "log", 3},
    Formatter{"log_debug3", "log", 4}, Formatter{"log_debug4", "log", 5},
};

/// Looks up both functions on each call, as Slurm's plugin does, since scripts may replace them.
int format_and_pass_on(lua_State* lua) {
  const auto& formatter = *static_cast<const Formatter*>(lua_touserdata(lua, lua_upvalueindex(1)));
  lua_getglobal(lua, "string");
  lua_getfield(lua, -1, "format");
  lua_insert(lua, 1);
  lua_pop(lua, 1);
  lua_call(lua, lua_gettop(lua) - 1, 1);

  lua_getglobal(lua, "slurm");
  lua_getfield(lua, -1, formatter.sink);
  if (formatter.level) lua_pushinteger(lua, *formatter.level);
  lua_pushvalue(lua, 1);
  lua_call(lua, formatter.level ? 2 : 1, 0);
  return 0;
}

}  // namespace

void log_script_error(lua_State* lua, const char* message) { send_log_line(lua, true, 0, message); }

void open_slurm_table(lua_State* lua) {
  lua_newtable(lua);
  set_function(lua, "log", log);
  set_function(lua, "error", log_error);
  set_function(lua, "user_msg", user_msg);
  set_function(lua, "time_str2mins", time_str2mins);
  set_function(lua, "get_qos_priority", get_qos_priority);
  add_json_functions(lua);
  for (const Formatter& formatter : kFormatters) {
    lua_pushlightuserdata(lua, const_cast<Formatter*>(&formatter));
    lua_pushcclosure(lua, format_and_pass_on, 1);
    lua_setfield(lua, -2, formatter.name);
  }

  State& state = State::of(lua);
  std::span<const slurm::LuaConstant> constants;
  state.guard(lua, [&] { constants = slurm::lua_constants(); });
  lua_pushstring(lua, slurm::cluster_name_for_script());
  lua_setfield(lua, -2, "CLUSTER_NAME");
  for (const slurm::LuaConstant& constant : constants) {
    lua_pushnumber(lua, constant.value);
    lua_setfield(lua, -2, constant.name);
  }

  lua_newtable(lua);
  set_function(lua, "__index", index_slurm_table);
  lua_setmetatable(lua, -2);
  lua_setglobal(lua, "slurm");
}

}  // namespace steward::policy::lua
