#pragma once

#include <functional>
#include <span>

#include "core/base/duration.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "node/health/result.h"

namespace steward::health {

// A check passes by returning. Any other exception than these leaves it unknown.

/// The node is not as it should be.
struct Failure : Error {
  using Error::Error;
};

/// The line is wrong.
struct Invalid : Error {
  using Error::Error;
};

/// The line is wrong, unless it has passed on this node before: then the node has lost the command.
struct MissingCommand : Invalid {
  explicit MissingCommand(std::string_view name) : Invalid("there is no command {}", name) {}
};

/// Whether an errno says that a file system is mounted but does not work, as ESTALE does.
bool is_file_system_fault(int code);

/// One run of a check. It has a process to itself, whose environment holds the file's variables
/// and which is killed at the deadline, so a check may simply block.
struct Call {
  Strings words;  ///< After its name.
  bool may_act = true;
  /// Moves the deadline to so long from now, and says what it means if that passes.
  std::function<void(Milliseconds, Status)> allow;
  Strings warnings;

  struct Validated : std::exception {};
  bool only_validates = false;
  /// Every check calls this once it has read all its arguments, and before it looks at the node.
  /// For `steward check`, it ends the check there.
  void arguments_are_valid() const {
    if (only_validates) throw Validated();
  }

  /// For a check that has NHC's `-0`.
  void fail_unless(bool is_only_a_warning, std::string message);

  /// Starts a shell command that repairs something, in a session of its own. With `wait`, returns
  /// its exit code. A dry run only says what it would start.
  int act(const std::string& command, bool wait = false);
};

struct CheckType {
  std::string_view name;
  void (*run)(Call&);
};

using Family = std::span<const CheckType>;

/// All that are built in.
std::vector<CheckType> check_types();

/// Null if there is no built-in check of this name.
const CheckType* find_check(std::string_view name);

/// How long a program may take that has no limit of its own: NHC's TIMEOUT.
Milliseconds time_for_programs();

}  // namespace steward::health
