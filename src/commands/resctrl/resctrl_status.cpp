#include "commands/resctrl/resctrl_status.h"

#include <bit>

#include "core/base/json_writer.h"
#include "core/cli/table.h"

namespace steward::commands {
namespace {

using resctrl::Resource;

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

}  // namespace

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
  const auto write_text = [&](std::string_view key, const std::string& value) {
    value.empty() ? json.key(key).null() : json.key(key).text(value);
  };
  const auto write_count = [&](std::string_view key, std::optional<uint64_t> value) {
    value ? json.key(key).number(*value) : json.key(key).null();
  };
  const auto write_group = [&](const resctrl::Group& group) {
    json.key("name").text(group.name.empty() ? "/" : group.name);
    json.key("ours").boolean(ours.contains(group.name));
    json.key("schemata").texts(resctrl::lines_for(group.schemata));
  };
  const auto write_job = [&](const resctrl::Placement& job, const resctrl::Counters& counters) {
    json.key("job_id").number(job.job_id);
    json.key("node").text(job.node);
    write_text("group", job.group());
    write_count("llc_occupancy", counters.cache_bytes);
    write_count("mbm_total_bytes", counters.traffic_bytes);
    write_count("mbm_local_bytes", counters.local_traffic_bytes);
  };
  json.object([&] {
    json.key("supported").boolean(is_supported);
    write_text("mount", machine.mount.path);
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

}  // namespace steward::commands
