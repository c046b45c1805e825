#pragma once

#include "core/os/file.h"
#include "node/resctrl/plan.h"

namespace steward::resctrl {

enum class Intent : uint8_t {
  check,  ///< Changes nothing, except that root mounts resctrl briefly if necessary.
  apply,  ///< Throws if another program keeps the kernel's lock.
  force   ///< Continues without that lock, because any user can take it.
};

struct SetUp {
  /// Why jobs are not confined here. The other members are set only if this is empty.
  std::string why_unconfined;
  Machine machine;  ///< Before the changes.
  Plan plan;
  Fd lock{-1};  ///< While this is open, no other Steward program removes a group.
};

/// Mounts resctrl if need be, and makes its groups agree with the settings. Throws, having changed
/// nothing, if they do not suit this node.
SetUp set_up(const Settings& settings, const std::string& state, Intent intent);

/// A line for each change, as done or as to be done.
Strings changes_in(const SetUp& set_up);

}  // namespace steward::resctrl
