// Loads modules. Files that their top level loads with require, dofile or loadfile become part of
// the configuration, so they are watched and saved with the last good policy too.
#include "policy/lua_helper/api.h"

namespace steward::policy::lua {
namespace {

/// Unlike other files, Lua files are not decoded as UTF-8, because a string may hold any bytes.
std::string without_bom_or_shebang(const std::string& path, std::string bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
    throw Error("{}:1: the file is UTF-16; save it as UTF-8", path);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  if (bytes.starts_with('#')) bytes.insert(0, "--");
  return bytes;
}

/// Pushes the compiled file or its syntax error, and returns Lua's status. Pushes nothing if there
/// is no such file, or the modules are loaded already.
std::optional<int> compile(lua_State* lua, const char* path) {
  State& state = State::of(lua);
  if (!state.read_source()) return std::nullopt;
  const char* chunk_name = lua_pushfstring(lua, "@%s", path);
  std::optional<int> status;
  state.guard(lua, [&] {
    if (auto bytes = state.read_source()(path)) {
      const std::string code = without_bom_or_shebang(path, std::move(*bytes));
      status = luaL_loadbuffer(lua, code.data(), code.size(), chunk_name);  // It never raises.
    }
  });
  lua_remove(lua, status ? -2 : -1);
  return status;
}

/// Calls the original function that this one replaces.
int call_original(lua_State* lua) {
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_insert(lua, 1);
  lua_call(lua, lua_gettop(lua) - 1, LUA_MULTRET);
  return lua_gettop(lua);
}

std::optional<int> compile_argument(lua_State* lua) {
  const bool is_plain = lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING;
  return is_plain ? compile(lua, lua_tostring(lua, 1)) : std::nullopt;
}

int loadfile(lua_State* lua) {
  const auto status = compile_argument(lua);
  if (!status) return call_original(lua);
  if (*status == 0) return 1;
  lua_pushnil(lua);
  lua_insert(lua, -2);
  return 2;
}

int dofile(lua_State* lua) {
  const auto status = compile_argument(lua);
  if (!status) return call_original(lua);
  if (*status != 0) return lua_error(lua);
  lua_call(lua, 0, LUA_MULTRET);
  return lua_gettop(lua) - 1;
}

/// Replaces the searcher that goes through package.path.
int search_path(lua_State* lua) {
  const char* name = luaL_gsub(lua, luaL_checkstring(lua, 1), ".", "/");
  lua_getglobal(lua, "package");
  lua_getfield(lua, -1, "path");
  for (std::string_view rest = luaL_optstring(lua, -1, ""); !rest.empty(); lua_pop(lua, 2)) {
    const size_t end = std::min(rest.find(';'), rest.size());
    push_text(lua, rest.substr(0, end));
    rest.remove_prefix(std::min(end + 1, rest.size()));
    if (const auto status = compile(lua, luaL_gsub(lua, lua_tostring(lua, -1), "?", name))) {
      if (*status != 0) return lua_error(lua);
      lua_insert(lua, -2);
      return 2;
    }
  }
  lua_settop(lua, 1);
  return call_original(lua);
}

/// Lua begins its paths with the current directory, which is not the same for slurmctld and for
/// `steward check`.
void keep_absolute_entries(lua_State* lua, int package, const char* name) {
  State& state = State::of(lua);
  auto& kept = state.borrow_scratch(lua).value.emplace<std::string>();
  lua_getfield(lua, package, name);
  const char* path = luaL_optstring(lua, -1, "");
  state.guard(lua, [&] {
    std::vector<std::string_view> entries = split(path, ";");
    std::erase_if(entries, [](std::string_view entry) { return !entry.starts_with('/'); });
    kept = join(entries, ";");
  });
  push_text(lua, kept);
  lua_setfield(lua, package, name);
  state.return_scratch();
}

int refuse_steward(lua_State* lua) {
  return luaL_error(lua, "this script loads Steward, so Steward cannot run it as a rule");
}

/// Whether the value on top of the stack is a module's table.
bool holds_functions(lua_State* lua) {
  if (!lua_istable(lua, -1)) return false;
  lua_getfield(lua, -1, kSubmit);
  lua_getfield(lua, -2, kModify);
  const bool found = !lua_isnil(lua, -1) || !lua_isnil(lua, -2);
  lua_pop(lua, 2);
  return found;
}

/// Pushes what the file returns.
void run_file(lua_State* lua, const Module& module) {
  const auto status = compile(lua, module.path.c_str());
  if (!status) luaL_error(lua, "%s no longer exists", module.path.c_str());
  if (status != 0) lua_error(lua);
  if (!module.name.empty()) push_text(lua, module.name);
  lua_call(lua, module.name.empty() ? 0 : 1, 1);
}

void push_whole_script(lua_State* lua, const Module& module) {
  run_file(lua, module);
  if (holds_functions(lua)) return;
  if (lua_tonumber(lua, -1) != 0)
    luaL_error(lua, "%s: returned %s when it was loaded", module.path.c_str(),
               lua_tostring(lua, -1));
  push_globals(lua);
}

}  // namespace

void open_sources(lua_State* lua) {
  for (const auto& [name, function] :
       {luaL_Reg{"dofile", dofile}, luaL_Reg{"loadfile", loadfile}}) {
    lua_getglobal(lua, name);
    lua_pushcclosure(lua, function, 1);
    lua_setglobal(lua, name);
  }
  lua_getglobal(lua, "package");
  const int package = lua_gettop(lua);
  lua_getfield(lua, package, kSearchers);
  lua_rawgeti(lua, -1, 2);
  lua_pushcclosure(lua, search_path, 1);
  lua_rawseti(lua, -2, 2);
  lua_getfield(lua, package, "preload");
  set_function(lua, "steward", refuse_steward);

  for (const char* name : {"path", "cpath"}) keep_absolute_entries(lua, package, name);
  if (const std::string& directory = State::of(lua).settings().directory; !directory.empty()) {
    lua_getfield(lua, package, "path");
    lua_pushfstring(lua, "%s;%s/?.lua", lua_tostring(lua, -1), directory.c_str());
    lua_setfield(lua, package, "path");
  }
}

void push_module(lua_State* lua, const Module& module) {
  if (module.name.empty()) {
    push_whole_script(lua, module);
    return;
  }
  const char* name = module.name.c_str();
  lua_getfield(lua, LUA_REGISTRYINDEX, "_LOADED");
  const int loaded = lua_gettop(lua);
  lua_getfield(lua, loaded, name);
  if (holds_functions(lua)) return;  // An earlier module has required it.

  lua_getglobal(lua, kSubmit);
  lua_getglobal(lua, kModify);
  const int globals_before = lua_gettop(lua) - 1;
  run_file(lua, module);
  lua_getfield(lua, loaded, name);
  if (holds_functions(lua)) return;  // It is written with Lua 5.1's module().
  if (lua_isnil(lua, -1)) {
    lua_pushvalue(lua, -2);
    lua_setfield(lua, loaded, name);
  }
  lua_pop(lua, 1);
  if (holds_functions(lua)) return;

  // A whole job_submit.lua, put among the modules.
  lua_newtable(lua);
  for (int before = globals_before; const char* function : {kSubmit, kModify}) {
    lua_getglobal(lua, function);
    if (lua_rawequal(lua, -1, before++) != 0) {
      lua_pop(lua, 1);
    } else {
      lua_setfield(lua, -2, function);
    }
  }
}

}  // namespace steward::policy::lua
