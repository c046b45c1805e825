#pragma once

#include <sys/types.h>

#include "core/base/text.h"

namespace steward::node {

/// A job on this node, as slurmd describes it to a prolog or an epilog.
struct Job {
  uint32_t id = 0;
  uint32_t leader = 0;  ///< Only in a heterogeneous job.
  uint32_t node_count = 0;
  uint32_t restarts = 0;
  uid_t uid = 0;
  gid_t gid = 0;
  std::string user;
  std::string node;
  bool has_failed = false;  ///< Known in the epilog.

  /// Throws unless the id, the user and the node are all there and sound.
  static Job from_environment();

  /// Where this node keeps, in memory, what it knows of the job from its prolog to its epilog.
  std::string state_directory() const;
  /// The lines of a file in that directory, or none if it is missing. `name` begins with a slash.
  Strings state_lines(const char* name) const;
};

/// Whether it can be one name in a path.
bool is_plain_name(std::string_view name);

}  // namespace steward::node
