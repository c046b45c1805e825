#pragma once

#include <span>

#include "server/metrics/snapshot.h"

namespace steward::portal {

/// A series that it lacks is zero.
using Sample = std::map<std::string, double>;

/// One of GenomeDK's six.
struct Graph {
  std::string_view name;
  /// Nullopt if its source has failed or is hidden, which makes a gap.
  std::optional<Sample> (*sample)(const metrics::Snapshot&);
  /// What was recorded before it became private is so too.
  bool (*is_hidden)(const metrics::Snapshot&);
};

std::span<const Graph> graphs();

/// Series that no user or partition can be named like.
inline constexpr const char* kAllCores = ":total";
inline constexpr const char* kOtherUsers = ":others";

struct Period {
  std::string_view name;
  int64_t seconds;
  int64_t step;  ///< Between its points.
};

std::span<const Period> periods();

}  // namespace steward::portal
