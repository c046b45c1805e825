// job_desc, job_rec, part_list, slurm.jobs and slurm.reservations. As under Slurm's plugin, each
// record is an empty table whose fields are looked up when they are read. Our records hold a name
// or an id instead of a pointer, so a script can safely keep one for a later call.
#include <charconv>

#include "policy/lua_helper/api.h"
#include "slurm/lua/job_desc.h"

namespace steward::policy::lua {
namespace {

// Keys in Lua's registry: a metatable for each kind of record, and then some cached tables.
constexpr const char* kJobDesc = "steward.job_desc";
constexpr const char* kEnvironment = "steward.environment";
constexpr const char* kJobRec = "steward.job_rec";
constexpr const char* kPartition = "steward.partition";
constexpr const char* kReservation = "steward.reservation";
constexpr const char* kKeys = "steward.keys";  ///< From each record to its name or id.
constexpr const char* kJobs = "steward.jobs";
constexpr const char* kJobsAsOf = "steward.jobs_as_of";
constexpr const char* kReservations = "steward.reservations";

void push_value(lua_State* lua, const ScriptValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    push_text(lua, *text);
  } else if (const auto* number = std::get_if<double>(&value)) {
    lua_pushnumber(lua, *number);
  } else if (const auto* flag = std::get_if<bool>(&value)) {
    lua_pushboolean(lua, *flag ? 1 : 0);
  } else if (const auto* list = std::get_if<NumberedTexts>(&value)) {
    lua_newtable(lua);
    for (int index = list->first; const std::string& item : list->items) {
      push_text(lua, item);
      lua_rawseti(lua, -2, index++);
    }
  } else {
    lua_pushnil(lua);
  }
}

/// Pushes what `read` finds in the current request, or nil if there is no request.
template <class Read>
int push_from_request(lua_State* lua, const Read& read) {
  State& state = State::of(lua);
  ScriptValue& value = state.borrow_scratch(lua).value;
  state.with_request(lua, [&](RemoteRequest& request) { value = read(request); });
  push_value(lua, value);
  state.return_scratch();
  return 1;
}

void push_record(lua_State* lua, const char* kind) {
  lua_newtable(lua);
  lua_getfield(lua, LUA_REGISTRYINDEX, kind);
  lua_setmetatable(lua, -2);
}

/// Replaces the name or id on top of the stack by its record.
void make_record(lua_State* lua, const char* kind) {
  push_record(lua, kind);
  lua_getfield(lua, LUA_REGISTRYINDEX, kKeys);
  lua_pushvalue(lua, -2);
  lua_pushvalue(lua, -4);
  lua_rawset(lua, -3);
  lua_pop(lua, 1);
  lua_remove(lua, -2);
}

/// Pushes the name or id of the record that is the first argument.
void push_key(lua_State* lua) {
  lua_getfield(lua, LUA_REGISTRYINDEX, kKeys);
  lua_pushvalue(lua, 1);
  lua_rawget(lua, -2);
}

/// Pushes a table from each name that `list` gives to its record.
template <class List>
void push_records_by_name(lua_State* lua, const char* kind, const List& list) {
  State& state = State::of(lua);
  Strings& names = state.borrow_scratch(lua).names;
  state.with_request(lua, [&](RemoteRequest& request) { names = std::invoke(list, request); });
  // The table grows as in Slurm's plugin. With a preallocated table, pairs() would give another
  // order.
  lua_newtable(lua);
  for (const std::string& name : names) {
    push_text(lua, name);
    lua_pushvalue(lua, -1);
    make_record(lua, kind);
    lua_rawset(lua, -3);
  }
  state.return_scratch();
}

int read_job_desc(lua_State* lua) {
  const std::string_view name = luaL_checkstring(lua, 2);
  if (name == "environment") {
    push_record(lua, kEnvironment);
    return 1;
  }
  return push_from_request(lua,
                           [&](RemoteRequest& request) { return request.job_desc_field(name); });
}

int write_job_desc(lua_State* lua) {
  using Takes = slurm::JobDesc::Takes;
  const char* name = luaL_checkstring(lua, 2);
  const Takes takes = slurm::JobDesc::takes(name);
  if (takes == Takes::unknown_field || takes == Takes::nothing) {
    luaL_where(lua, 1);
    const char* problem =
        lua_pushfstring(lua, "%sjob_desc.%s cannot be set", lua_tostring(lua, -1), name);
    log_script_error(lua, problem);
    return 0;
  }
  if ((takes == Takes::text ? lua_isstring(lua, 3) : lua_isnumber(lua, 3)) == 0) {
    return luaL_error(lua, "job_desc.%s takes a %s, not a %s value", name,
                      takes == Takes::text ? "string" : "number", luaL_typename(lua, 3));
  }
  const char* text = takes == Takes::text ? lua_tostring(lua, 3) : nullptr;
  const double number = lua_tonumber(lua, 3);
  State::of(lua).with_request(lua, [&](RemoteRequest& request) {
    request.assign(name, text != nullptr ? ScriptValue(std::string(text)) : number);
  });
  return 0;
}

std::string variable_field(const char* name) {
  return std::string(Assignment::kEnvironment) + name;
}

int read_variable(lua_State* lua) {
  const char* name = luaL_checkstring(lua, 2);
  return push_from_request(
      lua, [&](RemoteRequest& request) { return request.job_desc_field(variable_field(name)); });
}

int write_variable(lua_State* lua) {
  const char* name = luaL_checkstring(lua, 2);
  bool has_environment = false;
  State& state = State::of(lua);
  state.with_request(
      lua, [&](RemoteRequest& request) { has_environment = request.run().has_environment; });
  if (!has_environment) return 0;
  const char* value = luaL_checkstring(lua, 3);
  state.with_request(lua, [&](RemoteRequest& request) {
    request.assign(variable_field(name), std::string(value));
  });
  return 0;
}

int read_job_rec(lua_State* lua) {
  const char* name = luaL_checkstring(lua, 2);
  push_key(lua);
  const auto job_id = static_cast<uint32_t>(lua_tonumber(lua, -1));
  return push_from_request(
      lua, [&](RemoteRequest& request) { return request.job_rec_field(job_id, name); });
}

template <Question::Topic kKind>
int read_named_record(lua_State* lua) {
  const char* field = luaL_checkstring(lua, 2);
  push_key(lua);
  const char* name = luaL_optstring(lua, -1, "");
  return push_from_request(
      lua, [&](RemoteRequest& request) { return request.record_field(kKind, name, field); });
}

/// Made once for each request.
void push_reservations(lua_State* lua) {
  lua_getfield(lua, LUA_REGISTRYINDEX, kReservations);
  if (!lua_isnil(lua, -1)) return;
  push_records_by_name(lua, kReservation, &RemoteRequest::reservation_names);
  lua_pushvalue(lua, -1);
  lua_setfield(lua, LUA_REGISTRYINDEX, kReservations);
}

/// As under Slurm's plugin, the list is made anew at most once a second.
void push_jobs(lua_State* lua) {
  State& state = State::of(lua);
  lua_Number changed = -1;
  state.with_request(lua, [&](RemoteRequest& request) { changed = request.last_job_change(); });
  lua_getfield(lua, LUA_REGISTRYINDEX, kJobsAsOf);
  lua_getfield(lua, LUA_REGISTRYINDEX, kJobs);
  if (lua_istable(lua, -1) && lua_tonumber(lua, -2) == changed) return;

  // The old list may then be collected while the new one grows.
  lua_pop(lua, 1);
  lua_pushnil(lua);
  lua_setfield(lua, LUA_REGISTRYINDEX, kJobs);
  std::vector<uint32_t>& ids = state.borrow_scratch(lua).ids;
  state.with_request(lua, [&](RemoteRequest& request) { ids = request.job_ids(); });
  lua_newtable(lua);
  for (const uint32_t id : ids) {
    std::array<char, 10> digits{};
    push_text(lua, {digits.data(), std::to_chars(digits.begin(), digits.end(), id).ptr});
    lua_pushnumber(lua, id);
    make_record(lua, kJobRec);
    lua_rawset(lua, -3);
  }
  state.return_scratch();
  lua_pushvalue(lua, -1);
  lua_setfield(lua, LUA_REGISTRYINDEX, kJobs);
  lua_pushnumber(lua, changed);
  lua_setfield(lua, LUA_REGISTRYINDEX, kJobsAsOf);
}

void define_record(lua_State* lua, const char* kind, lua_CFunction read,
                   lua_CFunction write = nullptr) {
  luaL_newmetatable(lua, kind);
  lua_pushnil(lua);
  lua_setfield(lua, -2, "__name");  // Or tostring would not say "table".
  set_function(lua, "__index", read);
  if (write != nullptr) set_function(lua, "__newindex", write);
}

}  // namespace

void open_job_tables(lua_State* lua) {
  define_record(lua, kJobDesc, read_job_desc, write_job_desc);
  define_record(lua, kEnvironment, read_variable, write_variable);
  define_record(lua, kJobRec, read_job_rec);
  define_record(lua, kPartition, read_named_record<Question::Topic::partition>);
  define_record(lua, kReservation, read_named_record<Question::Topic::reservation>);

  lua_newtable(lua);
  lua_newtable(lua);
  lua_pushliteral(lua, "k");
  lua_setfield(lua, -2, "__mode");
  lua_setmetatable(lua, -2);
  lua_setfield(lua, LUA_REGISTRYINDEX, kKeys);
}

void push_arguments(lua_State* lua) {
  Number updated_job;
  uint32_t sender = 0;
  State::of(lua).with_request(lua, [&](RemoteRequest& request) {
    updated_job = request.run().updated_job;
    sender = request.run().sender;
  });
  lua_pushnil(lua);
  lua_setfield(lua, LUA_REGISTRYINDEX, kReservations);

  lua_createtable(lua, 4, 0);
  int count = 0;
  push_record(lua, kJobDesc);
  lua_rawseti(lua, -2, ++count);
  if (updated_job) {
    lua_pushnumber(lua, static_cast<lua_Number>(*updated_job));
    make_record(lua, kJobRec);
    lua_rawseti(lua, -2, ++count);
  }
  push_records_by_name(lua, kPartition, &RemoteRequest::usable_partitions);
  lua_rawseti(lua, -2, ++count);
  lua_pushnumber(lua, sender);
  lua_rawseti(lua, -2, ++count);
}

int index_slurm_table(lua_State* lua) {
  const std::string_view name = lua_type(lua, 2) == LUA_TSTRING ? lua_tostring(lua, 2) : "";
  if (name == "jobs") {
    push_jobs(lua);
  } else if (name == "reservations") {
    push_reservations(lua);
  } else {
    lua_pushnil(lua);
  }
  return 1;
}

}  // namespace steward::policy::lua
