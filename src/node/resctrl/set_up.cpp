#include "node/resctrl/set_up.h"

#include <unistd.h>

#include "node/resctrl/filesystem.h"
#include "node/resctrl/placement.h"
#include "node/resctrl/record.h"

namespace steward::resctrl {
namespace {

using Action = PlannedGroup::Action;

Strings disposable_groups(const Settings& settings, const std::string& state) {
  Strings names = Record(state).created();
  for (const GroupSettings& group : settings.groups) std::erase(names, group.name);
  if (names.empty()) return names;
  for (const Placement& placement : Placements(state).list()) std::erase(names, placement.group());
  return names;
}

SetUp on_mount(const Mount& mount, const Settings& settings, const std::string& state,
               Intent intent) {
  const uint64_t sockets = count_sockets();
  const auto look = [&] {
    SetUp found{.machine = Machine::read(mount, sockets)};
    found.plan = plan_for(settings, found.machine, disposable_groups(settings, state));
    return found;
  };
  // Mostly all is as it should be, and then nobody's lock can delay a job.
  SetUp result = look();
  if (intent == Intent::check) return result;
  if (result.plan.changes_anything()) {
    const KernelLock lock(mount);
    if (!lock.trouble().empty() && intent == Intent::apply) throw Error("{}", lock.trouble());
    result = look();
    if (!lock.trouble().empty()) result.plan.warnings.push_back(lock.trouble() + "; we went ahead");
    carry_out(result.plan, result.machine);
  }
  Record(state).note(result.plan);
  return result;
}

SetUp on_any_mount(const Settings& settings, const std::string& state, Intent intent) {
  if (const std::optional<Mount> found = find_mount())
    return on_mount(*found, settings, state, intent);

  Mount mount;
  try {
    mount = mount_with(settings);
  } catch (const SystemError& error) {
    return {error.what()};
  }
  try {
    SetUp result = on_mount(mount, settings, state, intent);
    if (intent == Intent::check) unmount_if_unused(mount);
    return result;
  } catch (const Error&) {
    // Left mounted, it would keep options that may be the very mistake.
    unmount_if_unused(mount);
    throw;
  }
}

}  // namespace

SetUp set_up(const Settings& settings, const std::string& state, Intent intent) {
  if (!kernel_has_resctrl()) return {"this kernel, or this CPU, has no resctrl"};
  if (!settings.is_given) return {"there is no " + settings.file};
  Fd ours = geteuid() == 0 ? Record(state).lock() : Fd();
  SetUp result = on_any_mount(settings, state, intent);
  result.lock = std::move(ours);
  return result;
}

Strings changes_in(const SetUp& set_up) {
  Strings lines;
  for (const std::string& name : set_up.plan.removals) lines.push_back("remove " + name);
  for (const PlannedGroup& group : set_up.plan.groups) {
    if (group.action == Action::create) {
      lines.push_back(fmt::format("create {} with {}", group.name, summary_of(group.schemata)));
    } else if (group.action == Action::rewrite) {
      lines.push_back(fmt::format("change {} from {} to {}", group.name,
                                  summary_of(set_up.machine.group(group.name)->schemata),
                                  summary_of(group.schemata)));
    }
  }
  return lines;
}

}  // namespace steward::resctrl
