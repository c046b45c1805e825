#pragma once

#include <span>

#include "node/health/nhc_conf.h"
#include "node/health/scripts.h"
#include "node/health/settings.h"

namespace steward::health {

/// Identifies a line of nhc.conf from one run to the next. Its number, target and comment are no
/// part of it. Nodes store these, so the way they are computed must not change.
struct Fingerprint {
  uint64_t text = 0;  ///< Of the check as it is written.
  /// Also of what the check uses: its deadline, the earlier lines and sourced files that define its
  /// variables and functions, and for a line that bash runs, the site's scripts. A mistake there is
  /// a mistake in the line.
  uint64_t whole = 0;
};

/// One for each line.
std::vector<Fingerprint> fingerprints_of(std::span<const Line> lines, const Scripts& scripts,
                                         const Settings& settings);

}  // namespace steward::health
