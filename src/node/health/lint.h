#pragma once

#include "node/health/settings.h"

namespace steward::health {

/// Each message begins with a file and a line number.
struct Lint {
  Strings mistakes;
  Strings warnings;  ///< Problems on this machine that the nodes may not have.
};

/// Reads the lines of nhc.conf for all nodes, and the site's scripts. It runs no check.
Lint lint(const Settings& settings);

}  // namespace steward::health
