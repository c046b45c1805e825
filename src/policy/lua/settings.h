#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "core/base/duration.h"

namespace steward::policy::lua {

struct Module {
  std::string name;  ///< What `require` knows it by; empty for a whole job_submit.lua.
  std::string path;
  std::string load_failure;  ///< If this is not empty, the module is left out.

  auto members() { return std::tie(name, path, load_failure); }
};

/// The keys of a Lua rule.
struct Settings {
  static constexpr size_t kLargestFile = size_t{16} << 20;

  std::vector<Module> modules;
  std::string directory;  ///< For package.path; empty for a whole job_submit.lua.
  Milliseconds timeout{};
  Milliseconds suspend_for{};
  uint64_t memory = 0;       ///< Bytes.
  bool accepts_nil = false;  ///< Also any other result that is not a number.
  bool keeps_edits_on_error = false;

  /// Jobs wait for loading only after a module has reached a limit.
  Milliseconds time_to_load() const {
    return std::max<Milliseconds>(timeout, std::chrono::seconds(5));
  }
  /// Those that the helper needs.
  auto members() { return std::tie(modules, directory, memory, accepts_nil); }
};

/// Which of the two functions a module has.
struct Functions {
  bool submit = false;
  bool modify = false;
};

}  // namespace steward::policy::lua
