#pragma once

#include "core/os/file.h"
#include "node/resctrl/plan.h"

namespace steward::resctrl {

enum class Intent : uint8_t {
  check,  ///< Changes nothing; but root mounts resctrl for a moment if need be.
  apply,  ///< Throws if another program keeps the kernel's lock.
  insist  ///< Goes on without that lock, which any user can take.
};

struct SetUp {
  /// Why jobs are not confined here. If it is empty, the rest is filled in.
  std::string obstacle;
  Machine machine;  ///< As it was before.
  Plan plan;
  Fd lock{-1};  ///< While this lives, no other program of ours removes a group.
};

/// Mounts resctrl if need be, and makes its groups agree with the settings. Throws, having changed
/// nothing, if they do not suit this node.
SetUp set_up(const Settings& settings, const std::string& state, Intent intent);

/// A line for each change, as done or as to be done.
Strings changes_in(const SetUp& set_up);

}  // namespace steward::resctrl
