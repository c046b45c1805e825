#include "node/resctrl/plan.h"

#include "node/resctrl/limits.h"

namespace steward::resctrl {
namespace {

using Action = PlannedGroup::Action;

bool names(const Settings& settings, const std::string& group) {
  return std::ranges::count(settings.groups, group, &GroupSettings::name) > 0;
}

/// Jobs' monitoring groups are not counted, because they are removed when an RMID is needed.
void require_free_ids(const Plan& plan, const Settings& settings, const Machine& machine) {
  const auto last_new = std::ranges::find(plan.groups.rbegin(), plan.groups.rend(), Action::create,
                                          &PlannedGroup::action);
  if (last_new == plan.groups.rend()) return;
  Strings others;
  size_t monitors = 0;
  for (const Group& group : machine.groups) {
    if (contains(plan.removals, group.name)) continue;
    if (!group.name.empty() && !names(settings, group.name) && group.mode != "pseudo-locked")
      others.push_back(printable(group.name));
    for (const std::string& name : group.monitors)
      monitors += name.starts_with(kOurMonitors) ? 0U : 1U;
  }
  const size_t groups = 1 + plan.groups.size() + others.size();
  const bool lacks_closids = groups > machine.closids;
  if (!lacks_closids && (machine.rmids == 0 || groups + monitors <= machine.rmids)) return;
  if (!lacks_closids && monitors > 0)
    others.push_back(fmt::format("{} monitoring groups", monitors));
  throw Error("{}: this node has {} {}, too few for the root and {} groups{}", last_new->place,
              lacks_closids ? machine.closids : machine.rmids, lacks_closids ? "CLOSIDs" : "RMIDs",
              plan.groups.size(), others.empty() ? "" : " beside " + join(others, ", "));
}

}  // namespace

bool Plan::changes_anything() const {
  return !removals.empty() ||
         std::ranges::any_of(groups, [](const auto& each) { return each.action != Action::keep; });
}

Plan plan_for(const Settings& settings, const Machine& machine, const Strings& disposable) {
  Plan plan;
  for (const GroupSettings& group : settings.groups) {
    PlannedGroup planned{group.place, group.name,
                         limits_for(group, settings, machine, plan.warnings)};
    if (machine.resources.empty()) continue;
    if (const Group* found = machine.group(group.name); found == nullptr) {
      planned.action = Action::create;
    } else if (!difference(planned.schemata, found->schemata, machine.tolerance()).empty()) {
      planned.action = Action::rewrite;
    }
    plan.groups.push_back(std::move(planned));
  }
  for (const std::string& name : disposable) {
    if (!names(settings, name) && machine.group(name) != nullptr) plan.removals.push_back(name);
  }
  require_free_ids(plan, settings, machine);
  return plan;
}

}  // namespace steward::resctrl
