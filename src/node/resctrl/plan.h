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

/// What would make the machine agree with the settings. `disposable` are the groups that we made
/// and that no job has. Throws, with the line, if the kernel would refuse any part.
Plan plan_for(const Settings& settings, const Machine& machine, const Strings& disposable);

}  // namespace steward::resctrl
