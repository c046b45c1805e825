#pragma once

#include "node/resctrl/machine.h"
#include "node/resctrl/settings.h"

namespace steward::resctrl {

/// The group's whole schemata on this machine, as the kernel will read them back: what the settings
/// do not name is without limit. Throws, with the line, for all that the kernel would refuse.
Schemata limits_for(const GroupSettings& group, const Settings& settings, const Machine& machine,
                    Strings& warnings);

}  // namespace steward::resctrl
