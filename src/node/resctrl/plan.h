#pragma once

#include "node/resctrl/machine.h"
#include "node/resctrl/settings.h"

namespace steward::resctrl {

/// Begins the name of each job's monitoring group.
inline constexpr std::string_view kOurMonitors = "steward.";

struct PlannedGroup {
  enum class Action : uint8_t { keep, create, rewrite };
  std::string place;
  std::string name;
  Schemata schemata;
  Action action = Action::keep;
};

struct Plan {
  std::vector<PlannedGroup> groups;
  Strings removals;
  Strings warnings;

  bool changes_anything() const;
};

/// The changes that would make the machine match the settings. `disposable` are the groups that
/// Steward created and no job uses. Throws, with the file and line, if the kernel would refuse any
/// change.
Plan plan_for(const Settings& settings, const Machine& machine, const Strings& disposable);

}  // namespace steward::resctrl
