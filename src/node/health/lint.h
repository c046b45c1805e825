#pragma once

#include "node/health/settings.h"

namespace steward::health {

/// Each begins with its file and line.
struct Lint {
  Strings mistakes;
  Strings doubts;  ///< What is wrong on this machine, but may be right on the nodes.
};

/// Reads the lines of nhc.conf for all nodes, and the site's scripts. It runs no check.
Lint lint(const Settings& settings);

}  // namespace steward::health
