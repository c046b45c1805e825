#pragma once

#include <cstdint>
#include <string>

#include "core/base/text.h"
#include "core/model/job_spec.h"

// The Slurm that this was built for, as seen from a program.
namespace steward::slurm {

struct Release {
  unsigned major;
  unsigned minor;
  unsigned micro;

  std::string name() const;
  bool is_at_least(unsigned year, unsigned month) const {
    return major > year || (major == year && minor >= month);
  }
};

Release built_for();

/// An amount per GPU, as this release spells it in cpus_per_tres and mem_per_tres.
std::string per_gpu(uint64_t amount);

/// Where Slurm's commands look for slurm.conf.
std::string slurm_conf_path();
/// slurm_conf_path() if it exists, or else the copy that slurmd keeps at a configless site.
std::string slurm_conf_in_use();

/// The settings that affect what sbatch, srun and salloc send. A setting that is not used is empty.
struct ClientSettings {
  std::string cluster;
  std::string plugin_dir;
  std::string gres_types;  ///< Clients reject any other type without asking slurmctld.
  std::string cli_filters;
  std::string cli_filter_lua;
  std::string plugstack;
};

/// Reads slurm.conf, or asks the controller at a configless site. If there is neither, libslurm
/// prints an error and exits.
void start_client();

/// Calls start_client().
ClientSettings client_settings();

/// MiB; at most one is set.
struct DefaultMemory {
  Number per_cpu;
  Number per_node;
};

// Call start_client() before these.
DefaultMemory default_memory();
bool has_accounting();
bool accounts_for_gpus();
bool binds_tasks();
/// Nullopt if Slurm does not sample tasks' usage, and 0 if it samples only when a task ends.
std::optional<uint64_t> seconds_between_samples();
uint32_t slurm_user();
/// The cluster that this process asks about: this host's, unless it has called use_cluster().
std::string cluster_name();
/// The address of each controller, the primary first.
Strings controller_hosts();
Strings controller_names();
/// The path at which this process can read a file that belongs beside slurm.conf. On a configless
/// host with no daemon, that is a file in memory.
std::string path_of_conf_file(const std::string& name);
std::string state_directory();
bool keeps_jobs_private();
bool keeps_nodes_private();
/// Empty for munge's default socket.
std::string munge_socket();
std::string munge_socket_in(std::string_view auth_info);

}  // namespace steward::slurm
