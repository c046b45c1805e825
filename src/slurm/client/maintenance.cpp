#include "slurm/client/maintenance.h"

#include <set>

#include "build_info.h"
#include "core/os/process.h"
#include "slurm/api/calls.h"
#include "slurm/api/host_list.h"

namespace steward::slurm {
namespace {

void run_slurm_command(const Strings& command) {
  const std::string installed = fmt::format("{}/{}", build_info::kSlurmBinDir, command[0]);
  // A job gets this environment.
  Strings environment{
      fmt::format("PATH=/usr/local/bin:/usr/bin:/bin:{}", build_info::kSlurmBinDir)};
  if (const std::string conf = environment_or("SLURM_CONF", ""); !conf.empty())
    environment.push_back("SLURM_CONF=" + conf);
  run_program(command, std::chrono::seconds(30),
              {.environment = &environment,
               .directory = "/",
               .program = file_exists(installed) ? installed.c_str() : nullptr});
}

/// SuspendExcStates is new in 23.02.
template <class Configuration>
bool excludes_drained_nodes([[maybe_unused]] const Configuration& conf) {
  if constexpr (requires { conf.suspend_exc_states; })
    return lowercase(to_text(conf.suspend_exc_states)).find("drain") != std::string::npos;
  return false;
}

}  // namespace

bool has_reboot_program() { return !to_text(fetch_configuration()->reboot_program).empty(); }

Strings nodes_powered_down_while_drained() {
  const auto conf = fetch_configuration();
  if (to_text(conf->suspend_program).empty() || excludes_drained_nodes(*conf)) return {};
  // With a count, as in `n[1-9]:4`, Slurm chooses which of the nodes stay on.
  const std::string listed = to_text(conf->suspend_exc_nodes);
  const Strings names = listed.find(':') == std::string::npos ? expand_hosts(listed) : Strings();
  std::set<std::string> excluded(names.begin(), names.end());
  std::set<std::string> saving;
  const std::string excluded_partitions = to_text(conf->suspend_exc_parts);
  const auto partitions = fetch_partitions();
  for (const partition_info_t& each :
       std::span(partitions->partition_array, partitions->record_count)) {
    const uint32_t time = each.suspend_time == NO_VAL ? conf->suspend_time : each.suspend_time;
    const bool is_excluded =
        each.suspend_time == INFINITE || contains(split(excluded_partitions, ","), each.name);
    if (!is_excluded && time >= NO_VAL) continue;
    for (std::string& node : expand_hosts(to_text(each.nodes)))
      (is_excluded ? excluded : saving).insert(std::move(node));
  }
  Strings nodes;
  std::ranges::set_difference(saving, excluded, std::back_inserter(nodes));
  return nodes;
}

void reboot_node(const std::string& node, const std::string& reason) {
  run_slurm_command({"scontrol", "reboot", "reason=" + reason, node});
}

std::vector<ReservedNodes> list_reservations() {
  const auto message = fetch_reservations();
  std::vector<ReservedNodes> all;
  for (const reserve_info_t& each : std::span(message->reservation_array, message->record_count))
    all.push_back({to_text(each.name), to_text(each.node_list), each.start_time, each.end_time,
                   (each.flags & RESERVE_FLAG_MAINT) != 0});
  return all;
}

void reserve_node(const std::string& name, const std::string& node, const std::string& user) {
  // MAINT also keeps out the jobs of another reservation that has this node.
  run_slurm_command({"scontrol", "create", "reservation", "ReservationName=" + name,
                     "Nodes=" + node, user == "root" ? "Users=root" : "Users=root," + user,
                     "StartTime=now", "Duration=UNLIMITED", "Flags=MAINT,IGNORE_JOBS"});
}

void remove_reservation(const std::string& name) {
  run_slurm_command({"scontrol", "delete", "ReservationName=" + name});
}

void submit_script(const std::string& script, const Strings& options) {
  Strings command{"sbatch"};
  command.insert(command.end(), options.begin(), options.end());
  command.push_back(script);
  run_slurm_command(command);
}

}  // namespace steward::slurm
