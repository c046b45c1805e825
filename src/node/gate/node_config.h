#pragma once

#include "node/gate/isolation.h"
#include "node/gate/settings.h"
#include "node/health/settings.h"

namespace steward::node {

/// The sections of steward.yaml that a node reads.
struct NodeConfig {
  health::Settings health;
  node::Settings node;
  node::ResctrlSource resctrl;
  std::string problem;  ///< Why the current file is not used, and what is used instead.

  /// Throws if the file is invalid.
  static NodeConfig read(ConfigFiles& files);

  /// An invalid or missing file must neither drain every node that gets a job nor switch the checks
  /// off. So this falls back to the last good file or, without one, to the sections that are valid.
  /// With `may_be_absent`, a node that has never had the file uses the defaults.
  static NodeConfig in_force(const std::string& path, bool may_be_absent, bool may_save = true);
};

}  // namespace steward::node
