#pragma once

#include <span>

#include "server/metrics/snapshot.h"

namespace steward::portal {

/// A missing series is zero.
using Sample = std::map<std::string, double>;

/// One of the six graphs of GenomeDK's dashboard.
struct Graph {
  std::string_view name;
  /// Nullopt if its source has failed or is hidden, which makes a gap.
  std::optional<Sample> (*sample)(const metrics::Snapshot&);
  /// A hidden graph also hides what was recorded before it became private.
  bool (*is_hidden)(const metrics::Snapshot&);
};

std::span<const Graph> graphs();

/// No user or partition can have these names.
inline constexpr const char* kAllCores = ":total";
inline constexpr const char* kOtherUsers = ":others";

struct Period {
  std::string_view name;
  int64_t seconds;
  int64_t step;  ///< Seconds between two points.
};

std::span<const Period> periods();

}  // namespace steward::portal
