#pragma once

#include <map>

#include "server/access/visibility.h"

namespace steward::portal {

/// Selects the jobs that the viewer may see, and that match every member that is set.
struct JobSearch {
  server::Visibility visibility;
  std::optional<uint32_t> uid;
  Strings accounts;
  std::string partition;
  Strings states;
  std::string name;  ///< A part of the name, in lower case.
  std::string node;
  uint32_t family = 0;  ///< The id of an array or a heterogeneous job.
  /// Whether each host list has the node. It is slow to expand a list.
  std::map<std::string, bool> known_lists;

  bool matches(const JobRecord& job);
};

}  // namespace steward::portal
