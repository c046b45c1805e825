#pragma once

#include <sys/types.h>

#include "base/file.h"

namespace steward::health {

/// What one run on this node leaves for the next, in a folder that is in memory. All of it is done
/// if it can be: a node that cannot write there is still checked.
class NodeState {
 public:
  /// $STEWARD_STATE, or /run/steward.
  static std::string folder();

  static void save(const std::string& path, std::string_view text);

  /// Notes a process group that was killed in a check, and may be stuck in the kernel.
  static void note_killed(std::string_view check, pid_t group);
  /// A process of that group that is still there, or 0.
  static pid_t still_stuck(std::string_view check);

  /// While the result is open, in any process, space on the device is on its way back.
  static Fd announce_removal(dev_t device);
  static bool is_removal_announced(dev_t device);
};

}  // namespace steward::health
