#include <unistd.h>

#include <bit>

#include "commands/commands.h"
#include "commands/health/health.h"
#include "core/base/json_writer.h"
#include "core/cli/table.h"
#include "core/model/json_members.h"
#include "node/gate/isolation.h"
#include "node/health/marking.h"
#include "node/health/node_state.h"
#include "node/resctrl/filesystem.h"
#include "node/resctrl/placement.h"
#include "node/resctrl/record.h"
#include "node/resctrl/set_up.h"
#include "slurm/api/installation.h"

namespace steward::commands {
namespace {

using resctrl::Intent;
using resctrl::Resource;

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

/// What `steward resctrl status` shows.
struct ResctrlStatus {
  bool is_supported = false;
  resctrl::Machine machine;  ///< Has no groups if resctrl is not mounted.
  std::map<std::string, resctrl::Schemata> ours;
  std::map<std::string, std::string> drift;
  std::vector<std::pair<resctrl::Placement, resctrl::Counters>> jobs;

  std::string text() const;
  std::string json() const;
};

std::string describe(const Resource& resource) {
  const std::array<std::string, 4> units{fmt::format("{} ways", std::popcount(resource.full)),
                                         fmt::format("percent, in steps of {}", resource.step),
                                         "eighths of a GB/s", "MiB/s"};
  return fmt::format("{}: {} domains, {}\n", resource.name, resource.domains.size(),
                     units[static_cast<size_t>(resource.unit)]);
}

std::string as_text(const cli::Table& table) {
  return '\n' + cli::TableWriter(cli::Format::text).page(table);
}

std::string ResctrlStatus::text() const {
  if (machine.groups.empty())
    return is_supported ? "resctrl is not mounted, so jobs run unconfined.\n"
                        : "This kernel, or this CPU, has no resctrl, so jobs run unconfined.\n";
  cli::Table groups{.columns = {{"group"}, {"whose"}, {"schemata"}}};
  size_t rmids = 0;
  for (const resctrl::Group& group : machine.groups) {
    rmids += 1 + group.monitors.size();
    const char* whose = ours.contains(group.name) ? "Steward's" : "other";
    groups.rows.push_back({group.name.empty() ? "/" : group.name,
                           group.name.empty() ? "default" : whose,
                           resctrl::summary_of(group.schemata)});
  }
  std::string text = fmt::format("{} ({})\n", machine.mount.path, machine.mount.options);
  for (const Resource& resource : machine.resources) text += describe(resource);
  if (!machine.resources.empty())
    text += fmt::format("CLOSIDs: {} of {} in use\n", machine.groups.size(), machine.closids);
  if (machine.rmids > 0) text += fmt::format("RMIDs: {} of {} in use\n", rmids, machine.rmids);
  text += as_text(groups);
  for (const auto& [group, how] : drift) text += fmt::format("{} has drifted: {}\n", group, how);

  cli::Table table{
      .columns = {{"job", true}, {"node"}, {"group"}, {"cache"}, {"traffic"}, {"local_traffic"}}};
  for (const auto& [job, counters] : jobs) {
    table.rows.push_back(
        {std::to_string(job.job_id), job.node, job.group().empty() ? "/" : job.group(),
         resctrl::bytes_text(counters.cache_bytes), resctrl::bytes_text(counters.traffic_bytes),
         resctrl::bytes_text(counters.local_traffic_bytes)});
  }
  return jobs.empty() ? text : text + as_text(table);
}

std::string ResctrlStatus::json() const {
  std::string text;
  JsonWriter json(text);
  const JsonMembers out{json};
  const auto write_group = [&](const resctrl::Group& group) {
    json.key("name").text(group.name.empty() ? "/" : group.name);
    json.key("ours").boolean(ours.contains(group.name));
    json.key("schemata").texts(resctrl::lines_for(group.schemata));
  };
  const auto write_job = [&](const resctrl::Placement& job, const resctrl::Counters& counters) {
    json.key("job_id").number(job.job_id);
    json.key("node").text(job.node);
    out.text("group", job.group());
    out.count("llc_occupancy", counters.cache_bytes);
    out.count("mbm_total_bytes", counters.traffic_bytes);
    out.count("mbm_local_bytes", counters.local_traffic_bytes);
  };
  json.object([&] {
    json.key("supported").boolean(is_supported);
    out.text("mount", machine.mount.path);
    json.key("groups").array(machine.groups,
                             [&](const auto& group) { json.object([&] { write_group(group); }); });
    json.key("drift").object([&] {
      for (const auto& [group, how] : drift) json.key(group).text(how);
    });
    json.key("jobs").array(
        jobs, [&](const auto& job) { json.object([&] { write_job(job.first, job.second); }); });
  });
  return text + '\n';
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
