#pragma once

#include "commands/init/slurm_changes.h"

namespace steward::commands {

/// A steward.yaml that does what the site does today, with the files that it has.
struct Proposal {
  std::string yaml;
  Features features;
  Strings adopted;  ///< The site's files that the proposal uses.
  Strings unused;   ///< What the proposal does not use, with the reason.

  /// Runs none of the site's code, and writes nothing.
  static Proposal make(const SlurmSetup& setup);
};

}  // namespace steward::commands
