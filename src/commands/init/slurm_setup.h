#pragma once

#include "core/os/addresses.h"
#include "slurm/conf/plugstack.h"
#include "slurm/conf/slurm_conf.h"

namespace steward::commands {

inline constexpr std::string_view kSubmitPlugin = "job_submit_steward.so";
inline constexpr std::string_view kNodePlugin = "spank_steward.so";
inline constexpr std::string_view kReportPlugin = "spank_report.so";
inline constexpr std::string_view kTaskPlugin = "task_steward.so";

/// A site's Slurm configuration files, and this host's roles in them. No daemon is queried.
struct SlurmSetup {
  slurm::SlurmConf conf;
  slurm::Plugstack plugstack;
  bool is_controller = false;
  bool is_first_controller = false;
  bool is_accounting_host = false;
  bool is_node = false;

  static SlurmSetup read(const std::string& slurm_conf);

  /// A host without a Slurm daemon is a "login host".
  Strings roles() const;
  std::string conf_file(std::string_view name) const;
  std::string slurm_user() const { return conf.value("SlurmUser", "root"); }
  bool has_accounting() const;

  Strings plugin_directories() const;
  /// The path that Slurm would load the plugin from. Empty if it is not found.
  std::string find_plugin(std::string_view name_or_path) const;

  /// Whether JobSubmitPlugins lists the plugin, with or without `job_submit/`.
  bool has_submit_plugin(std::string_view plugin) const;
  /// The text of job_submit.lua. Empty if the file is missing or unreadable.
  std::string stock_lua() const;
  /// Whether Slurm's Lua plugin loads Steward.
  bool loads_engine_from_lua() const;
  bool enforces_policy() const { return has_submit_plugin("steward") || loads_engine_from_lua(); }
  bool runs_steward_health() const;
  bool runs_nhc() const;
  bool has_task_plugin(std::string_view name) const;
};

bool is_this_host(std::string_view name);

}  // namespace steward::commands
