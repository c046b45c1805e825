#pragma once

#include "commands/init/slurm_setup.h"
#include "core/config/bundle.h"

namespace steward::commands {

/// What nodes and login hosts read of a configuration.
struct NodeFiles {
  Bundle bundle;
  Strings left_out;  ///< Files outside the directory of steward.yaml, which each node must have.

  /// Throws if the configuration is invalid, or names a file that cannot be handed out.
  static NodeFiles of(const std::string& config, const SlurmSetup& setup);
};

/// The file of Slurm's that should include the bundle.
std::string file_to_include_bundle(const SlurmSetup& setup);
/// Whether that file does so, by the bare name, as Slurm hands out no other included file.
bool is_bundle_included(const SlurmSetup& setup);

}  // namespace steward::commands
