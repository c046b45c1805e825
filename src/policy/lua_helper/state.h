#pragma once

#include <deque>
#include <functional>

#include "policy/lua_helper/remote_request.h"

struct lua_State;
struct lua_Debug;

namespace steward::policy::lua {

/// A Lua state with a rule's modules and limits.
///
/// Lua raises its errors with longjmp, so no function that calls Lua may hold an object with a
/// destructor, and no exception may pass through Lua. Hence all C++ work is done inside guard(),
/// and what it yields for Lua is kept in a Scratch.
class State {
 public:
  /// The bytes of a Lua file, or nullopt if there is none.
  using ReadSource = std::function<std::optional<std::string>(const std::string& path)>;

  State(const Settings& settings, Link& link);
  ~State();
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  /// Runs the top level of every module.
  Loaded load(ReadSource read_source);
  /// Calls a module's function for the current request.
  CallResult call(size_t module, RemoteRequest& request, bool is_new_request);

  // For the functions that Lua calls.

  static State& of(lua_State* lua);
  const Settings& settings() const { return settings_; }
  Link& link() { return link_; }
  /// Empty once the modules are loaded.
  const ReadSource& read_source() const { return read_source_; }

  /// Runs `work`, which must not call anything of Lua's that can fail. Turns an exception into a
  /// Lua error.
  template <class Work>
  void guard(lua_State* lua, const Work& work) {
    try {
      work();
      return;
    } catch (...) {
      note_exception();
    }
    raise(lua);
  }

  /// Like guard(), but passes the current request. Does nothing while the modules are being loaded.
  template <class Work>
  void with_request(lua_State* lua, const Work& work) {
    if (request_ != nullptr) guard(lua, [&] { work(*request_); });
  }

  /// Call this before something that may hang, so that a timeout can name the line.
  void report_position(lua_State* lua);
  void report_position() { report_position(lua_); }
  /// Ends the module with an error that its own pcall cannot catch.
  [[noreturn]] void abort(lua_State* lua, const char* cause);

  /// Each caller gets its own Scratch, since any call into Lua may run a finalizer that needs one
  /// too. Those that an error leaves behind are freed when the module ends.
  struct Scratch {
    ScriptValue value;
    Strings names;
    std::vector<uint32_t> ids;
  };
  Scratch& borrow_scratch(lua_State* lua) {
    guard(lua, [&] { scratch_.emplace_back(); });
    return scratch_.back();
  }
  void return_scratch() { scratch_.pop_back(); }

 private:
  static void* allocate(void* state, void* block, size_t old_size, size_t new_size);
  static void watch(lua_State* lua, lua_Debug* event);
  static int load_modules(lua_State* lua);
  static int call_module(lua_State* lua);

  /// Runs `function` where Lua may raise errors; they end up in result_.
  void protect(int (*function)(lua_State*));
  void note_exception() noexcept;
  [[noreturn]] void raise(lua_State* lua);
  void note_position(lua_State* lua);
  const char* function_name() const;
  void take_result(lua_State* lua);

  const Settings& settings_;
  Link& link_;
  ReadSource read_source_;
  size_t bytes_in_use_ = 0;
  lua_State* lua_ = nullptr;

  // The call in progress.
  size_t module_ = 0;
  RemoteRequest* request_ = nullptr;
  std::string position_;  ///< The last known file and line.
  Clock::time_point started_;
  Clock::time_point reported_;
  bool needs_arguments_ = true;
  std::vector<Functions> functions_;
  std::deque<Scratch> scratch_;
  CallResult result_;
  bool is_aborted_ = false;
  std::string problem_;  ///< The text of the error that raise() raises.
};

}  // namespace steward::policy::lua
