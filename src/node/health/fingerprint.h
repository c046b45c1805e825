#pragma once

#include <span>

#include "node/health/nhc_conf.h"
#include "node/health/scripts.h"
#include "node/health/settings.h"

namespace steward::health {

/// Identifies a line of nhc.conf across runs. The line's number, target and comment are not
/// included. Nodes store fingerprints, so the way they are computed must not change.
struct Fingerprint {
  uint64_t text = 0;  ///< A hash of the check as it is written.
  /// Also covers what the check uses: its timeout, the earlier lines and sourced files that define
  /// its variables and functions, and, if bash runs the line, the site's scripts. An error in any
  /// of these counts as an error in the line.
  uint64_t whole = 0;
};

/// The file that a line such as `. $CONFDIR/limits.sh` in `file` reads; empty for any other line.
std::string path_sourced_by(const Line& line, const std::string& file);

std::vector<Fingerprint> fingerprints_of(std::span<const Line> lines, const Scripts& scripts,
                                         const Settings& settings);

}  // namespace steward::health
