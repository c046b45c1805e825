#include "slurm/api/installation.h"

#include <filesystem>
#include <mutex>
#include <span>

#include "build_info.h"
#include "core/base/error.h"
#include "core/os/environment.h"
#include "core/os/file.h"
#include "slurm/api/calls.h"
#include "slurm/api/tres_text.h"

extern "C" char* slurm_get_extra_conf_path(const char* name);

namespace steward::slurm {

std::string Release::name() const { return fmt::format("{}.{:02}.{}", major, minor, micro); }

Release built_for() {
  return {SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER), SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER),
          SLURM_VERSION_MICRO(SLURM_VERSION_NUMBER)};
}

std::string per_gpu(uint64_t amount) { return fmt::format("{}gpu:{}", kGresPrefix, amount); }

std::string slurm_conf_path() { return environment_or("SLURM_CONF", build_info::kSlurmConf); }

std::string slurm_conf_in_use() {
  return file_exists(slurm_conf_path()) ? slurm_conf_path() : "/run/slurm/conf/slurm.conf";
}

void start_client() {
  static std::once_flag started;
  std::call_once(started, [] { slurm_init(nullptr); });
}

ClientSettings client_settings() {
  start_client();
  const auto beside_slurm_conf = [](std::string_view name) {
    const std::string path = path_beside(slurm_conf_in_use(), name);
    return file_exists(path) ? std::filesystem::absolute(path).string() : "";
  };
  return {
      .cluster = to_text(slurm_conf.cluster_name),
      .plugin_dir = to_text(slurm_conf.plugindir),
      .gres_types = to_text(slurm_conf.gres_plugins),
      .cli_filters = to_text(slurm_conf.cli_filter_plugins),
      .cli_filter_lua = beside_slurm_conf("cli_filter.lua"),
      .plugstack = beside_slurm_conf(slurm_conf.plugstack == nullptr ? "plugstack.conf"
                                                                     : slurm_conf.plugstack),
  };
}

DefaultMemory default_memory() {
  const uint64_t memory = slurm_conf.def_mem_per_cpu;
  if ((memory & MEM_PER_CPU) != 0) return {.per_cpu = memory & ~MEM_PER_CPU};
  return {.per_node = memory};
}

uint32_t slurm_user() { return slurm_conf.slurm_user_id; }

std::string cluster_name() {
  return to_text(working_cluster_rec != nullptr ? working_cluster_rec->name
                                                : slurm_conf.cluster_name);
}

Strings controller_hosts() {
  Strings hosts;
  for (const char* host : std::span(slurm_conf.control_addr, slurm_conf.control_cnt)) {
    if (host != nullptr) hosts.emplace_back(host);
  }
  return hosts;
}

Strings controller_names() {
  Strings names;
  for (const char* name : std::span(slurm_conf.control_machine, slurm_conf.control_cnt)) {
    if (name != nullptr && !contains(names, name)) names.emplace_back(name);
  }
  return names;
}

std::string path_of_conf_file(const std::string& name) {
  if (file_exists(slurm_conf_in_use())) return path_beside(slurm_conf_in_use(), name);
  char* path = slurm_get_extra_conf_path(name.c_str());
  std::string found = to_text(path);
  release(path);
  return found;
}

std::string state_directory() { return to_text(slurm_conf.state_save_location); }

bool keeps_jobs_private() { return (slurm_conf.private_data & PRIVATE_DATA_JOBS) != 0; }

bool keeps_nodes_private() { return (slurm_conf.private_data & PRIVATE_DATA_NODES) != 0; }

std::string munge_socket() { return munge_socket_in(to_text(slurm_conf.authinfo)); }

std::string munge_socket_in(std::string_view auth_info) {
  for (const std::string_view option : split(auth_info, ",")) {
    if (option.starts_with("socket=") || option.starts_with('/'))
      return std::string(option.substr(option.find('=') + 1));
  }
  return "";
}

std::optional<uint64_t> seconds_between_samples() {
  const std::string type = to_text(slurm_conf.job_acct_gather_type);
  if (type.empty() || type.ends_with("none")) return std::nullopt;
  const std::string rates = lowercase(to_text(slurm_conf.job_acct_gather_freq));
  return parse_number(rates).value_or(parse_number(value_in(rates.c_str(), "task")).value_or(30));
}

bool accounts_for_gpus() {
  return to_text(slurm_conf.accounting_storage_tres).find("gres/gpu") != std::string::npos;
}

bool binds_tasks() {
  const std::string plugins = to_text(slurm_conf.task_plugin);
  return plugins.find("affinity") != std::string::npos ||
         plugins.find("cgroup") != std::string::npos;
}

bool has_accounting() { return to_text(slurm_conf.accounting_storage_type).ends_with("slurmdbd"); }

}  // namespace steward::slurm
