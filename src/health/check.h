#pragma once

#include <functional>
#include <span>

#include "base/duration.h"
#include "base/error.h"
#include "base/text.h"
#include "health/result.h"

namespace steward::health {

// A check passes by returning. Any other exception than these two leaves it unknown.

/// The node is not as it should be.
struct Failure : Error {
  using Error::Error;
};

/// The line is wrong.
struct Invalid : Error {
  using Error::Error;
};

/// One run of a check. It has a process to itself, whose environment holds the file's variables
/// and which is killed at the deadline, so a check may simply block.
struct Call {
  Strings words;  ///< After its name.
  bool may_act = true;
  /// Moves the deadline to so long from now, and says what it means if that passes.
  std::function<void(Milliseconds, Status)> allow;
  Strings warnings;

  /// For a check that has NHC's `-0`.
  void fail_unless(bool is_only_a_warning, std::string message);

  /// Starts a shell command that mends something, in a session of its own. With `wait`, returns its
  /// exit code. A dry run only says what it would start.
  int act(const std::string& command, bool wait = false);
};

struct CheckType {
  std::string_view name;
  void (*run)(Call&);
};

using Family = std::span<const CheckType>;

/// All that are built in.
std::vector<CheckType> check_types();

/// How long a program may take that has no limit of its own: NHC's TIMEOUT.
Milliseconds time_for_programs();

}  // namespace steward::health
