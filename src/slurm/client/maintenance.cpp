#include "slurm/client/maintenance.h"

#include "build_info.h"
#include "core/os/process.h"
#include "slurm/api/calls.h"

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

}  // namespace

bool has_reboot_program() { return !to_text(fetch_configuration()->reboot_program).empty(); }

void reboot_node(const std::string& node, const std::string& reason) {
  run_slurm_command({"scontrol", "reboot", "reason=" + reason, node});
}

Strings reservation_names() {
  const auto message = fetch(
      "reservations", [](reserve_info_msg_t** out) { return slurm_load_reservations(0, out); },
      slurm_free_reservation_info_msg);
  Strings names;
  for (const reserve_info_t& each : std::span(message->reservation_array, message->record_count))
    names.push_back(to_text(each.name));
  return names;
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
