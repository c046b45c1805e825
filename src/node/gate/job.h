#pragma once

#include <sys/types.h>

#include "core/base/text.h"

namespace steward::node {

/// A job on this node, as slurmd describes it to a prolog or an epilog.
struct Job {
  uint32_t id = 0;
  uint32_t leader = 0;  ///< The id of the first component of a heterogeneous job, or 0.
  uint32_t node_count = 0;
  uint32_t restarts = 0;
  uid_t uid = 0;
  gid_t gid = 0;
  std::string user;
  std::string node;
  bool has_failed = false;  ///< Known in the epilog.

  /// Throws if the id, the user or the node is missing or invalid.
  static Job from_environment();

  /// The directory, in memory, that holds the job's state from its prolog to its epilog.
  std::string state_directory() const;
  /// The lines of a file in that directory, or none if it is unreadable. `name` begins with a
  /// slash.
  Strings state_lines(const char* name) const;
};

/// Whether the text is safe as one component of a path.
bool is_plain_name(std::string_view name);

}  // namespace steward::node
