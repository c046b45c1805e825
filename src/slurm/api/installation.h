#pragma once

#include <cstdint>
#include <string>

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
/// That, or else the copy that slurmd keeps for a configless site.
std::string slurm_conf_in_use();

/// What shapes the requests that a site's sbatch, srun and salloc send. Empty where it has none.
struct ClientSettings {
  std::string cluster;
  std::string plugin_dir;
  std::string gres_types;  ///< Clients refuse any other by themselves.
  std::string cli_filters;
  std::string cli_filter_lua;
  std::string plugstack;
};

/// Reads slurm.conf, or asks the controller at a configless site. If there is neither, libslurm
/// says so and ends the program.
void start_client();

/// Calls start_client().
ClientSettings client_settings();

/// MiB; at most one is set.
struct DefaultMemory {
  Number per_cpu;
  Number per_node;
};

// After start_client().
DefaultMemory default_memory();
bool has_accounting();
bool accounts_for_gpus();
bool binds_tasks();
/// Of a task's usage. Nullopt if the site gathers none, and 0 if only as a task ends.
std::optional<uint64_t> seconds_between_samples();
uint32_t slurm_user();
std::string cluster_name();
std::string state_directory();
bool keeps_jobs_private();
bool keeps_nodes_private();
/// Empty if it is munge's usual one.
std::string munge_socket();
std::string munge_socket_in(std::string_view auth_info);

}  // namespace steward::slurm
