#include <climits>
#include <cstring>

#include "policy/engine/context.h"
#include "policy/lua_helper/api.h"

namespace steward::policy::lua {
namespace {

constexpr int kInstructionsPerCheck = 1000;
constexpr Milliseconds kTimeBetweenReports{10};
constexpr const char* kModules = "steward.modules";
constexpr const char* kArguments = "steward.arguments";

/// The innermost frame that has a line.
bool find_position(lua_State* lua, lua_Debug& frame) {
  for (int level = 0; lua_getstack(lua, level, &frame) != 0; ++level) {
    lua_getinfo(lua, "Sl", &frame);
    if (frame.currentline > 0) return true;
  }
  return false;
}

const char* file_of(const lua_Debug& frame) {
  return frame.source[0] == '@' ? frame.source + 1 : &frame.short_src[0];
}

/// Gives an error its whole path, where Lua would cut it short or name no place at all.
int locate_error(lua_State* lua) {
  const char* message = lua_isstring(lua, 1) != 0 ? lua_tostring(lua, 1)
                                                  : lua_pushfstring(lua, "raised a %s as an error",
                                                                    luaL_typename(lua, 1));
  lua_Debug frame{};
  if (!find_position(lua, frame)) return 1;
  const char* short_form = lua_pushfstring(lua, "%s:%d: ", frame.short_src, frame.currentline);
  if (std::string_view(message).starts_with(short_form)) message += std::strlen(short_form);
  lua_pushfstring(lua, "%s:%d: %s", file_of(frame), frame.currentline, message);
  return 1;
}

/// `require` lists every path that it has tried, each on a line.
std::string on_one_line(std::string_view error) {
  if (const size_t list = error.find("' not found:\n"); list != std::string_view::npos)
    return std::string(error.substr(0, list)) + "' not found in package.path or package.cpath";
  return join(split(truncate(error, 2000), "\n\t"), " ");
}

bool has_function(lua_State* lua, const char* name) {
  lua_getfield(lua, -1, name);
  const bool found = lua_isfunction(lua, -1);
  lua_pop(lua, 1);
  return found;
}

struct Protected {
  lua_CFunction function;
  int status = 0;
};

int call_with_handler(lua_State* lua) {
  auto& call = *static_cast<Protected*>(lua_touserdata(lua, 1));
  lua_pushcfunction(lua, locate_error);
  lua_pushcfunction(lua, call.function);
  call.status = lua_pcall(lua, 0, 0, -2);
  return call.status == 0 ? 0 : lua_error(lua);
}

}  // namespace

State::State(const Settings& settings, Link& link) : settings_(settings), link_(link) {
  lua_ = lua_newstate(allocate, this);
  if (lua_ == nullptr) throw std::bad_alloc();
}

State::~State() { lua_close(lua_); }

State& State::of(lua_State* lua) {
  void* state = nullptr;
  lua_getallocf(lua, &state);
  return *static_cast<State*>(state);
}

void* State::allocate(void* state, void* block, size_t old_size, size_t new_size) {
  State& self = *static_cast<State*>(state);
  if (block == nullptr) old_size = 0;
  void* moved = nullptr;
  if (new_size == 0) {
    std::free(block);
  } else {
    if (new_size > old_size && new_size - old_size > self.settings_.memory - self.bytes_in_use_)
      return nullptr;
    moved = std::realloc(block, new_size);
    if (moved == nullptr) return nullptr;
  }
  self.bytes_in_use_ += new_size - old_size;
  return moved;
}

/// Once a module is aborted this raises at every instruction, so that no pcall can carry on.
void State::watch(lua_State* lua, lua_Debug* /*event*/) {
  State& self = of(lua);
  if (self.is_aborted_) self.raise(lua);
  lua_sethook(lua, watch, LUA_MASKCOUNT, kInstructionsPerCheck);
  if (Clock::now() - self.reported_ > kTimeBetweenReports) {
    self.report_position(lua);
  } else {
    self.note_position(lua);
  }
}

void State::note_position(lua_State* lua) {
  lua_Debug frame{};
  if (!find_position(lua, frame)) return;
  guard(lua, [&] {
    position_.assign(file_of(frame)).append(":").append(std::to_string(frame.currentline));
  });
}

void State::report_position(lua_State* lua) {
  note_position(lua);
  reported_ = Clock::now();
  guard(lua, [&] { link_.send(Position{position_}); });
}

const char* State::function_name() const { return request_->run().updated_job ? kModify : kSubmit; }

void State::note_exception() noexcept {
  try {
    try {
      throw;
    } catch (const NotYetKnown& missing) {
      if (!std::exchange(is_aborted_, true))
        result_ = {.ending = Ending::not_yet_known, .cause = missing.what()};
    } catch (const std::exception& error) {
      problem_ = error.what();
    }
  } catch (...) {
    problem_.clear();  // No memory even for that.
  }
}

void State::raise(lua_State* lua) {
  if (is_aborted_) {
    for (lua_State* each : {lua, lua_}) lua_sethook(each, watch, LUA_MASKCOUNT, 1);
  }
  push_text(lua, is_aborted_ ? "the module is being stopped" : std::string_view(problem_));
  lua_error(lua);
  __builtin_unreachable();
}

void State::abort(lua_State* lua, const char* cause) {
  lua_Debug frame{};
  find_position(lua, frame);
  guard(lua, [&] {
    if (std::exchange(is_aborted_, true)) return;
    result_ = {.ending = Ending::error,
               .cause = frame.currentline > 0
                            ? fmt::format("{}:{}: {}", file_of(frame), frame.currentline, cause)
                            : fmt::format("{}: {}", settings_.modules[module_].path, cause)};
  });
  raise(lua);
}

void State::protect(lua_CFunction function) {
  result_ = {};
  is_aborted_ = false;
  reported_ = started_ = Clock::now();
  lua_sethook(lua_, watch, LUA_MASKCOUNT, kInstructionsPerCheck);
  Protected call{function};
#if LUA_VERSION_NUM == 501
  const int status = lua_cpcall(lua_, call_with_handler, &call);
#else
  lua_pushcfunction(lua_, call_with_handler);
  lua_pushlightuserdata(lua_, &call);
  const int status = lua_pcall(lua_, 1, 0, 0);
#endif
  if (status != 0 && !is_aborted_) {
    if (status == LUA_ERRMEM || call.status == LUA_ERRMEM) {
      result_ = {.ending = Ending::over_limit,
                 .cause = fmt::format("{}: out of memory at the limit of {} MiB", position_,
                                      settings_.memory >> 20)};
    } else {
      const bool is_text = lua_type(lua_, -1) == LUA_TSTRING;
      result_ = {.ending = Ending::error,
                 .cause = on_one_line(is_text ? lua_tostring(lua_, -1) : "?")};
    }
  }
  lua_settop(lua_, 0);
  scratch_.clear();
}

Loaded State::load(ReadSource read_source) {
  read_source_ = std::move(read_source);
  functions_.resize(settings_.modules.size());
  protect(load_modules);
  read_source_ = nullptr;
  if (result_.ending == Ending::returned) return {functions_};
  return {.failure = printable(result_.cause)};
}

int State::load_modules(lua_State* lua) {
  State& self = of(lua);
  luaL_openlibs(lua);
  for (const auto open : {open_job_tables, open_slurm_table, open_commands, open_sources}) {
    open(lua);
    lua_settop(lua, 0);
  }
  lua_newtable(lua);
  for (size_t i = 0; i < self.functions_.size(); ++i) {
    if (!self.settings_.modules[i].load_failure.empty()) continue;
    self.module_ = i;
    self.guard(lua, [&] {
      self.position_ = self.settings_.modules[i].path;
      self.link_.send(Loading{i});
    });
    push_module(lua, self.settings_.modules[i]);
    self.functions_[i] = {has_function(lua, kSubmit), has_function(lua, kModify)};
    lua_rawseti(lua, 1, static_cast<int>(i) + 1);
    lua_settop(lua, 1);
  }
  lua_setfield(lua, LUA_REGISTRYINDEX, kModules);
  return 0;
}

CallResult State::call(size_t module, RemoteRequest& request, bool is_new_request) {
  module_ = module;
  request_ = &request;
  position_ = settings_.modules.at(module).path;
  needs_arguments_ = needs_arguments_ || is_new_request;
  protect(call_module);
  request_ = nullptr;
  result_.nanoseconds = nanoseconds_since(started_);
  return std::move(result_);
}

int State::call_module(lua_State* lua) {
  State& self = of(lua);
  if (self.needs_arguments_) {
    push_arguments(lua);
    lua_setfield(lua, LUA_REGISTRYINDEX, kArguments);
    self.needs_arguments_ = false;
  }
  lua_getfield(lua, LUA_REGISTRYINDEX, kArguments);
  lua_getfield(lua, LUA_REGISTRYINDEX, kModules);
  lua_rawgeti(lua, 2, static_cast<int>(self.module_) + 1);
  lua_getfield(lua, 3, self.function_name());
  if (!lua_isfunction(lua, 4)) self.abort(lua, "the module's function no longer exists");
  lua_pushvalue(lua, 4);
  const int count = length_of(lua, 1);
  for (int i = 1; i <= count; ++i) lua_rawgeti(lua, 1, i);
  lua_call(lua, count, LUA_MULTRET);
  // A function that returns no value accepts, as under Slurm.
  if (lua_gettop(lua) == 4) return 0;
  lua_settop(lua, 5);
  self.take_result(lua);
  return 0;
}

/// On the stack are the function and, above it, what it returned.
void State::take_result(lua_State* lua) {
  if (is_aborted_) return;
  const lua_Number result = lua_tonumber(lua, -1);
  const bool is_number = lua_isnumber(lua, -1) != 0;
  if (is_number && result >= INT_MIN && result <= INT_MAX) {
    result_.result = static_cast<int>(result);
    return;
  }
  if (settings_.accepts_nil && !is_number) return;
  const bool is_nil = lua_isnil(lua, -1);
  const char* type = luaL_typename(lua, -1);
  lua_Debug function{};
  lua_pop(lua, 1);
  lua_getinfo(lua, ">S", &function);
  const char* cause =
      lua_pushfstring(lua, "%s:%d: %s returned a %s value, not slurm.SUCCESS or an error code",
                      file_of(function), function.linedefined, function_name(), type);
  if (!is_nil) lua_error(lua);
  // An error code that this Slurm lacks evaluates to nil, so the script probably meant to refuse.
  guard(lua, [&] { result_ = {.result = -1, .cause = printable(cause)}; });
}

}  // namespace steward::policy::lua
