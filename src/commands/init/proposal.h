#pragma once

#include "commands/init/slurm_changes.h"

namespace steward::commands {

/// A steward.yaml that does what the site does today, with the files that it has.
struct Proposal {
  std::string yaml;
  Features features;
  Strings adopted;    ///< What it picked up.
  Strings unchanged;  ///< What it saw and did not, and why.

  /// Runs nothing of the site's, and writes nothing.
  static Proposal make(const SlurmSetup& setup);
};

}  // namespace steward::commands
