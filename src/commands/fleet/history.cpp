// `steward fleet` and `steward fleet NODE`.
#include "slurm/client/history.h"
#include "commands/fleet/fleet.h"
#include "core/cli/since.h"
#include "core/os/unix_users.h"
#include "server/client/fleet_columns.h"
#include "server/client/locate.h"
#include "slurm/api/installation.h"

namespace steward::commands {
namespace {

using Timeline = std::multimap<UnixTime, Strings>;

Strings row_for(const NodeEvent& event) {
  const bool has_class = event.fault != FaultClass::ignore || event.kind == NodeEvent::Kind::xid ||
                         event.kind == NodeEvent::Kind::check;
  return {time_text(event.time),
          std::string(event.kind_name()),
          has_class ? std::string(name_of(event.fault)) : "",
          event.user,
          "",
          event.text};
}

void add_jobs(Timeline& timeline, const std::string& node, UnixTime since) {
  for (const JobRecord& job : slurm::History().on_node(node, since)) {
    if (job.start == 0) continue;
    const std::string state =
        job.end == 0 ? job.state : fmt::format("{} at {}", job.state, time_text(job.end));
    timeline.emplace(job.start, Strings{time_text(job.start), "job", "", cached_user_name(job.uid),
                                        job.label(), state});
  }
}

}  // namespace

std::string ask_fleet(const std::string& config, const char* path, const std::string& request) {
  std::optional<ConfigFiles> files = server::client_config(config);
  return server::client_for(files).ask(path, request, std::chrono::minutes(1));
}

int rank_fleet(const std::string& config, const FleetOptions& options) {
  using fleet::NodeTotals;
  const UnixTime since = cli::read_since(options.since);
  auto nodes =
      from_row<std::vector<NodeTotals>>(ask_fleet(config, NodeTotals::kPath, row_of(since)));
  if (options.sort != "failures") {
    const auto key = options.sort == "hours" ? &NodeTotals::seconds_out : &NodeTotals::jobs_lost;
    std::ranges::sort(nodes, {},
                      [&](const NodeTotals& each) { return std::pair(-(each.*key), each.node); });
  }
  cli::Table table{.columns = {{"node"},
                               {"failures", true},
                               {"hours_out", true},
                               {"jobs_lost", true},
                               {"xids", true},
                               {"reboots", true},
                               {"manual_drains", true},
                               {"reason"}}};
  if (nodes.empty())
    table.notes.push_back("No node has had an event since " + time_text(since) + '.');
  if (options.top != 0 && nodes.size() > options.top) {
    table.notes.push_back(
        fmt::format("These are the first {} of {}; --top 0 shows all.", options.top, nodes.size()));
    nodes.resize(options.top);
  }
  for (const NodeTotals& each : nodes)
    table.rows.push_back({each.node, std::to_string(each.failures),
                          fmt::format("{:.2f}", static_cast<double>(each.seconds_out) / 3600),
                          std::to_string(each.jobs_lost), std::to_string(each.xids),
                          std::to_string(each.reboots), std::to_string(each.manual_drains),
                          each.reason});
  cli::print_table(table, options.format);
  return 0;
}

int show_timeline(const std::string& config, const FleetOptions& options) {
  const fleet::TimelineQuery query{options.node, cli::read_since(options.since), INT64_MAX};
  Timeline timeline;
  for (const NodeEvent& event : from_row<std::vector<NodeEvent>>(
           ask_fleet(config, fleet::TimelineQuery::kPath, row_of(query))))
    timeline.emplace(event.time, row_for(event));
  cli::Table table{.columns = {{"time"}, {"event"}, {"class"}, {"user"}, {"job"}, {"details"}}};
  try {
    if (options.lists_jobs && slurm::has_accounting())
      add_jobs(timeline, options.node, query.since);
  } catch (const Error& error) {
    table.notes.push_back(fmt::format("The jobs are missing: {}.", error.what()));
  }
  if (timeline.empty())
    table.notes.push_back(
        fmt::format("{} has had no event since {}.", options.node, time_text(query.since)));
  for (auto& [time, row] : timeline) table.rows.push_back(std::move(row));
  cli::print_table(table, options.format);
  return 0;
}

}  // namespace steward::commands
