#pragma once

#include "core/base/text.h"
#include "core/config/bundle.h"

namespace steward::commands {

/// What nodes and login hosts read of a configuration.
struct NodeFiles {
  Bundle bundle;
  Strings left_out;  ///< Files outside the directory of steward.yaml, which each node must have.

  /// Throws if the configuration is invalid, or names a file that cannot be handed out.
  static NodeFiles of(const std::string& config);
};

}  // namespace steward::commands
