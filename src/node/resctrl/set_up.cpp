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
  const auto inspect = [&] {
    SetUp found{.machine = Machine::read(mount, sockets)};
    found.plan = plan_for(settings, found.machine, disposable_groups(settings, state));
    return found;
  };
  // Usually nothing has to change. The kernel's lock is then not taken, so its holder cannot delay
  // a job.
  SetUp result = inspect();
  if (intent == Intent::check) return result;
  if (result.plan.changes_anything()) {
    const KernelLock lock(mount);
    if (!lock.problem().empty() && intent == Intent::apply) throw Error("{}", lock.problem());
    result = inspect();
    if (!lock.problem().empty())
      result.plan.warnings.push_back(lock.problem() + "; continuing without the lock");
    execute(result.plan, result.machine);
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
    // A mount that stayed would keep its options, which may be the cause of the error.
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
