#pragma once

#include "node/resctrl/machine.h"
#include "node/resctrl/settings.h"

namespace steward::resctrl {

/// The group's complete schemata on this machine, as the kernel will report them. Anything that the
/// settings do not name is unlimited. Throws, with the file and line, for anything that the kernel
/// would refuse.
Schemata limits_for(const GroupSettings& group, const Settings& settings, const Machine& machine,
                    Strings& warnings);

}  // namespace steward::resctrl
