#pragma once

#include <functional>
#include <span>

#include "core/base/duration.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "node/health/result.h"

namespace steward::health {

// A check passes by returning. Any exception other than the following makes its result unknown.

/// The node is not as it should be.
struct Failure : Error {
  using Error::Error;

  Failure needs(FaultClass repair) const {
    Failure copy = *this;
    copy.fault = repair;
    return copy;
  }
  FaultClass fault = FaultClass::person;
};

/// The line is wrong.
struct Invalid : Error {
  using Error::Error;
};

/// The line is invalid, unless it has passed on this node before. In that case the node has lost
/// the command, and the check fails.
struct MissingCommand : Invalid {
  explicit MissingCommand(std::string_view name) : Invalid("there is no command {}", name) {}
};

/// Whether an errno says that a file system is mounted but does not work, as ESTALE does.
bool is_file_system_fault(int code);

/// One run of a check. It runs in a child process, whose environment holds the file's variables.
/// The process is killed at the deadline, so a check may simply block.
struct Call {
  Strings words;  ///< The arguments, without the check's name.
  bool may_act = true;
  bool reads_only_kernel_log = false;  ///< A check with other parts leaves those out.
  /// Sets a new timeout from now, and the status that the check gets if it times out.
  std::function<void(Milliseconds, Status)> allow;
  Strings warnings;

  struct Validated : std::exception {};
  bool only_validates = false;
  /// Every check calls this after it has read its arguments and before it examines the node. Under
  /// `steward check`, the call ends the check.
  void arguments_are_valid() const {
    if (only_validates) throw Validated();
  }

  /// For a check that has NHC's `-0`.
  void fail_unless(bool is_only_a_warning, std::string message);

  /// Starts a repair command in a new session. With `wait`, returns its exit code. A dry run only
  /// reports the command.
  int act(const std::string& command, bool wait = false);
};

struct CheckType {
  std::string_view name;
  void (*run)(Call&);
  bool reads_kernel_log = false;
  /// Its class if the check times out, or is stuck in the kernel.
  FaultClass if_hung = FaultClass::person;
};

using Family = std::initializer_list<CheckType>;

std::vector<CheckType> built_in_checks();

/// Null if there is no built-in check of this name.
const CheckType* find_check(std::string_view name);

/// The node that is being checked, for the names of files in which a check keeps its state.
std::string checked_node();

/// The timeout for a program that has none of its own: NHC's TIMEOUT.
Milliseconds program_timeout();

}  // namespace steward::health
