#include <unistd.h>

#include "commands/commands.h"
#include "commands/health/health.h"
#include "commands/resctrl/resctrl_status.h"
#include "node/gate/isolation.h"
#include "node/health/marking.h"
#include "node/health/node_state.h"
#include "node/resctrl/filesystem.h"
#include "node/resctrl/record.h"
#include "node/resctrl/set_up.h"
#include "slurm/api/installation.h"

namespace steward::commands {
namespace {

using resctrl::Intent;

resctrl::Settings read_settings(const ResctrlOptions& options) {
  ConfigFiles files(options.config);
  if (!options.names_config && !file_exists(options.config)) files.supply_main("");
  resctrl::Settings settings = resctrl::Settings::read(files, options.file);
  for (const std::string& warning : settings.warnings) fmt::print(stderr, "warning: {}\n", warning);
  return settings;
}

/// False if the node was not drained for resctrl.
bool resume(const ResctrlOptions& options) {
  // A file given with --file says nothing about the file that the node was drained for.
  if (!options.file.empty() || geteuid() != 0 || !resctrl::kernel_has_resctrl() ||
      !file_exists(slurm::slurm_conf_in_use()))
    return false;
  std::fflush(stdout);
  const std::string message =
      health::resume(commands::this_node(), false, node::kResctrlReasonPrefix);
  if (!message.empty()) fmt::print("{}\n", message);
  return !message.empty();
}

int set_up(const ResctrlOptions& options, Intent intent) {
  const resctrl::Settings settings = read_settings(options);
  const bool is_supported = resctrl::kernel_has_resctrl();
  if (!settings.is_given) {
    if (intent == Intent::apply && resume(options)) return 0;
    throw Error("there is no {}, and {} has no resctrl groups", settings.file, options.config);
  }
  if (is_supported && geteuid() != 0 && intent == Intent::apply)
    throw Error("only root can apply resctrl settings");
  resctrl::SetUp result = resctrl::set_up(settings, health::NodeState::directory(), intent);
  if (!result.why_unconfined.empty()) {
    if (is_supported && geteuid() == 0)
      throw Error("jobs run unconfined: {}", result.why_unconfined);
    fmt::print("The syntax is valid, but the settings could not be checked against this node: {}\n",
               result.why_unconfined);
    if (!is_supported) fmt::print("Jobs run unconfined here.\n");
    return 0;
  }
  for (const std::string& warning : result.plan.warnings)
    fmt::print(stderr, "warning: {}\n", warning);
  for (const resctrl::PlannedGroup& group : result.plan.groups) {
    if (group.action == resctrl::PlannedGroup::Action::keep)
      fmt::print("{} has {}\n", group.name, resctrl::summary_of(group.schemata));
  }
  for (const std::string& change : changes_in(result))
    fmt::print("{} {}\n", intent == Intent::check ? "would" : "did", change);
  if (result.plan.groups.empty()) fmt::print("No job is confined here.\n");
  result.lock = Fd();  // Prologs need not wait for the controller's answer.
  if (intent == Intent::apply) resume(options);
  return 0;
}

}  // namespace

int resctrl_check(const ResctrlOptions& options) { return set_up(options, Intent::check); }

int resctrl_apply(const ResctrlOptions& options) { return set_up(options, Intent::apply); }

int resctrl_status(const ResctrlOptions& options) {
  const std::string state = health::NodeState::directory();
  const resctrl::Record record(state);
  ResctrlStatus status{.is_supported = resctrl::kernel_has_resctrl(), .ours = record.limits()};
  if (const auto mount = resctrl::find_mount())
    status.machine = resctrl::Machine::read(*mount, resctrl::count_sockets());
  for (const resctrl::Placement& job : resctrl::Placements(state).list())
    status.jobs.emplace_back(job, job.monitor_directory.empty()
                                      ? resctrl::Counters()
                                      : resctrl::Counters::of(job.monitor_directory));
  if (!options.file.empty() && !status.machine.groups.empty()) {
    status.ours.clear();
    for (const auto& group : plan_for(read_settings(options), status.machine, {}).groups)
      status.ours[group.name] = group.schemata;
  }
  status.drift = resctrl::drift_from(status.ours, status.machine);
  fmt::print("{}", options.json ? status.json() : status.text());
  return status.drift.empty() ? 0 : 1;
}

}  // namespace steward::commands
