// The entry point of steward.so, the engine as a module for Slurm's own Lua plugin. Slurm checks no
// version of a Lua module, and keeps its structures the same within a release.
#include <dlfcn.h>

#include <lua.hpp>

#include "entry/job_submit/entry.h"

extern "C" {
#include <slurm/spank.h>  // slurm_error
}

namespace {

/// Slurm's plugin keeps the record behind one of its tables in that table's metatable.
void* record_behind(lua_State* lua, int argument, const char* key) {
  void* record = luaL_getmetafield(lua, argument, key) != 0 ? lua_touserdata(lua, -1) : nullptr;
  lua_settop(lua, 4);
  return record;
}

/// Before 26.05 a Lua error would let the job in, so the message is sent in a protected call.
int answer(lua_State* lua, int result, const char* message) {
  if (message != nullptr) {
    lua_pushcfunction(lua, [](lua_State* inner) {
      lua_getglobal(inner, "slurm");
      lua_getfield(inner, -1, "user_msg");
      lua_pushstring(inner, static_cast<const char*>(lua_touserdata(inner, 1)));
      lua_call(inner, 1, 0);
      return 0;
    });
    lua_pushlightuserdata(lua, const_cast<char*>(message));
    lua_pcall(lua, 1, 0, 0);
  }
  lua_pushnumber(lua, result);
  return 1;
}

/// Reads the version of Slurm's Lua plugin, which Slurm has checked. That plugin is found through
/// one of its functions.
bool is_loaded_by_our_release(lua_State* lua) {
  lua_getglobal(lua, "slurm");
  lua_getfield(lua, -1, "time_str2mins");
  Dl_info plugin{};
  if (dladdr(reinterpret_cast<void*>(lua_tocfunction(lua, -1)), &plugin) == 0) return false;
  void* library = dlopen(plugin.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return false;
  const auto* version = static_cast<const uint32_t*>(dlsym(library, "plugin_version"));
  const bool matches = version != nullptr && *version >> 8 == SLURM_VERSION_NUMBER >> 8;
  dlclose(library);
  return matches;
}

int accept_only_root(lua_State* lua, uint32_t sender) {
  if (sender == 0) return answer(lua, SLURM_SUCCESS, nullptr);
  return answer(lua, SLURM_ERROR,
                "This cluster's submit policy was built for another release of Slurm, or is called "
                "wrongly. Please tell the administrators.");
}

template <bool kIsUpdate>
int decide(lua_State* lua) {
  const auto sender = static_cast<uint32_t>(
      lua_isnumber(lua, kIsUpdate ? 4 : 3) != 0 ? lua_tonumber(lua, kIsUpdate ? 4 : 3) : NO_VAL);
  lua_settop(lua, 4);
  auto* job = static_cast<job_desc_msg_t*>(record_behind(lua, 1, "_job_desc"));
  void* record = kIsUpdate ? record_behind(lua, 2, "_job_rec_ptr") : job;
  if (job == nullptr || record == nullptr || lua_toboolean(lua, lua_upvalueindex(1)) == 0)
    return accept_only_root(lua, sender);

  char* message = nullptr;
  char** for_update = STEWARD_UPDATES_CARRY_MESSAGES ? &message : nullptr;
  const int result = kIsUpdate ? steward::entry::update(*job, record, sender, for_update)
                               : steward::entry::submit(*job, sender, &message);
  answer(lua, result, message);
  steward::slurm::release(message);
  return 1;
}

}  // namespace

extern "C" int luaopen_steward(lua_State* lua) {
  const bool fits = is_loaded_by_our_release(lua);
  if (fits) {
    steward::entry::start();
  } else {
    slurm_error(
        "steward: steward.so was built for Slurm %d.%02d. Only root can submit jobs until it is "
        "rebuilt",
        SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER), SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER));
  }
  lua_newtable(lua);
  for (const auto& [name, function] :
       {luaL_Reg{"slurm_job_submit", decide<false>}, luaL_Reg{"slurm_job_modify", decide<true>}}) {
    lua_pushboolean(lua, fits ? 1 : 0);
    lua_pushcclosure(lua, function, 1);
    lua_setfield(lua, -2, name);
  }
  return 1;
}
