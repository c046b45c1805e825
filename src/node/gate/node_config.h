#pragma once

#include "node/gate/isolation.h"
#include "node/gate/settings.h"
#include "node/health/settings.h"

namespace steward::node {

/// What steward.yaml says of a node.
struct NodeConfig {
  health::Settings health;
  node::Settings node;
  node::ResctrlSource resctrl;
  std::string trouble;  ///< Why this is not what the file says now, and what is in force instead.

  /// Throws for a mistake.
  static NodeConfig read(ConfigFiles& files);

  /// A mistake in the file, or its loss, must neither drain every node that gets a job nor switch
  /// the checks off. So this falls back on the last good file, and with none on the sections that
  /// can be read. With `may_be_absent`, a node that has never had the file takes the defaults.
  static NodeConfig in_force(const std::string& path, bool may_be_absent, bool may_save = true);
};

}  // namespace steward::node
