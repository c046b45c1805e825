// io.popen and os.execute, such that their commands can be ended when time is up; and an os.exit
// that ends only the module.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "core/os/process.h"
#include "policy/lua_helper/api.h"

namespace steward::policy::lua {
namespace {

/// Lua's own file handle, with the command behind it.
struct Pipe {
  FILE* file;
#if LUA_VERSION_NUM > 501
  lua_CFunction close;
#endif
  pid_t command;
};

pid_t start(SharedData& shared, const char* command, SpawnOptions streams) {
  if (shared.is_cancelled) throw OverLimit("the module has timed out");
  const pid_t child = spawn({"/bin/sh", "-c", command}, streams);
  const std::lock_guard lock(shared.mutex);
  shared.commands.push_back(child);
  if (shared.is_cancelled) kill(-child, SIGKILL);
  return child;
}

/// Returns the wait status, or -1. The child is taken off the list before its id can be reused.
int await(SharedData& shared, pid_t child) {
  siginfo_t ended{};
  while (waitid(P_PID, static_cast<id_t>(child), &ended, WEXITED | WNOWAIT) < 0 && errno == EINTR) {
  }
  const std::lock_guard lock(shared.mutex);
  std::erase(shared.commands, child);
  int status = -1;
  if (waitpid(child, &status, WNOHANG) == child) errno = 0;  // Lua 5.4 reads errno.
  return status;
}

int push_failure(lua_State* lua, const char* cause, int error) {
  lua_pushnil(lua);
  lua_pushstring(lua, cause);
  lua_pushinteger(lua, error);
  return 3;
}

int execute(lua_State* lua) {
  const char* command = luaL_optstring(lua, 1, nullptr);
  State& state = State::of(lua);
  state.note_position(lua);
  int status = 1;  // With no command: there is a shell.
  if (command != nullptr)
    state.guard(lua, [&] { status = await(state.shared(), start(state.shared(), command, {})); });
  state.check_time(lua);
#if LUA_VERSION_NUM == 501
  lua_pushinteger(lua, status);
#else
  if (command != nullptr) return luaL_execresult(lua, status);
  lua_pushboolean(lua, status);
#endif
  return 1;
}

int close_pipe(lua_State* lua) {
  auto& pipe = *static_cast<Pipe*>(luaL_checkudata(lua, 1, LUA_FILEHANDLE));
  State& state = State::of(lua);
  std::fclose(std::exchange(pipe.file, nullptr));
  int status = -1;
  state.guard(lua, [&] { status = await(state.shared(), pipe.command); });
  state.check_time(lua);
  if (status == -1) return push_failure(lua, "cannot wait for the command", errno);
#if LUA_VERSION_NUM == 501
  lua_pushboolean(lua, 1);
  return 1;
#else
  return luaL_execresult(lua, status);
#endif
}

void open_pipe(Pipe& pipe, SharedData& shared, const char* command, bool reads) {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
  Fd ours(ends[reads ? 0 : 1]);
  const Fd theirs(ends[reads ? 1 : 0]);
  std::unique_ptr<FILE, int (*)(FILE*)> file(fdopen(ours.get(), reads ? "r" : "w"), std::fclose);
  if (!file) throw std::bad_alloc();
  ours.release();
  pipe.command = start(shared, command,
                       reads ? SpawnOptions{.output = &theirs} : SpawnOptions{.input = &theirs});
  pipe.file = file.release();
}

int popen(lua_State* lua) {
  const char* command = luaL_checkstring(lua, 1);
  const std::string_view mode = luaL_optstring(lua, 2, "r");
  if (mode != "r" && mode != "w") return push_failure(lua, "the mode is r or w", EINVAL);
  State& state = State::of(lua);
  state.note_position(lua);

  auto& pipe = *new (lua_newuserdata(lua, sizeof(Pipe))) Pipe{};
  luaL_getmetatable(lua, LUA_FILEHANDLE);
  lua_setmetatable(lua, -2);
#if LUA_VERSION_NUM == 501
  lua_newtable(lua);
  set_function(lua, "__close", close_pipe);
  lua_setfenv(lua, -2);
#endif
  state.guard(lua, [&] { open_pipe(pipe, state.shared(), command, mode == "r"); });
#if LUA_VERSION_NUM > 501
  pipe.close = close_pipe;
#endif
  return 1;
}

int exit(lua_State* lua) {
  State::of(lua).abort(lua, "called os.exit, which would have ended slurmctld");
}

}  // namespace

void open_commands(lua_State* lua) {
  lua_getglobal(lua, "io");
  set_function(lua, "popen", popen);
  lua_getglobal(lua, "os");
  set_function(lua, "execute", execute);
  set_function(lua, "exit", exit);
}

}  // namespace steward::policy::lua
