#include "commands/init/slurm_setup.h"

#include <filesystem>

#include "build_info.h"
#include "core/base/error.h"
#include "core/os/file.h"
#include "core/os/host.h"

namespace steward::commands {
namespace {

/// Without the address in `name(address)`.
Strings controllers(const slurm::SlurmConf& conf) {
  Strings names = conf.all("SlurmctldHost");
  if (names.empty()) names = {conf.value("ControlMachine"), conf.value("BackupController")};
  for (std::string& name : names) name = name.substr(0, name.find('('));
  return names;
}

bool is_here(std::string_view name) { return is_this_host(name) || is_loopback(name); }

}  // namespace

bool is_this_host(std::string_view name) {
  static const std::string own = lowercase(short_host_name());
  return lowercase(name.substr(0, name.find('.'))) == own;
}

SlurmSetup SlurmSetup::read(const std::string& slurm_conf) {
  SlurmSetup setup{
      .conf = slurm::SlurmConf::read(std::filesystem::absolute(slurm_conf).lexically_normal())};
  const slurm::SlurmConf& conf = setup.conf;
  setup.plugstack =
      slurm::Plugstack::read(setup.conf_file(conf.value("PlugStackConfig", "plugstack.conf")));
  const Strings names = controllers(conf);
  setup.is_controller = std::ranges::any_of(names, is_here);
  setup.is_first_controller = is_here(names[0]);
  const std::string storage = conf.value("AccountingStorageHost", "localhost");
  setup.is_accounting_host =
      setup.has_accounting() &&
      (is_this_host(storage) || is_this_host(conf.value("AccountingStorageBackupHost")) ||
       (is_loopback(storage) && setup.is_controller));
  setup.is_node = std::ranges::any_of(conf.node_hosts(), is_here);
  return setup;
}

Strings SlurmSetup::roles() const {
  Strings words;
  if (is_controller) words.emplace_back(is_first_controller ? "controller" : "backup controller");
  if (is_accounting_host) words.emplace_back("accounting host");
  if (is_node) words.emplace_back("node");
  if (words.empty()) words.emplace_back("login host");
  return words;
}

std::string SlurmSetup::conf_file(std::string_view name) const {
  return path_beside(conf.path, name);
}

bool SlurmSetup::has_accounting() const {
  return lowercase(conf.value("AccountingStorageType")).ends_with("slurmdbd");
}

Strings SlurmSetup::plugin_directories() const {
  const std::string path = conf.value("PluginDir", build_info::kSlurmPluginDir);
  const std::vector<std::string_view> directories = split(path, ":");
  return {directories.begin(), directories.end()};
}

std::string SlurmSetup::find_plugin(std::string_view name_or_path) const {
  for (const std::string& directory :
       name_or_path.starts_with('/') ? Strings{"/"} : plugin_directories()) {
    std::string path = std::filesystem::path(directory) / name_or_path;
    if (file_exists(path)) return path;
  }
  return "";
}

bool SlurmSetup::has_submit_plugin(std::string_view plugin) const {
  return contains(conf.list("JobSubmitPlugins"), plugin) ||
         conf.lists("JobSubmitPlugins", fmt::format("job_submit/{}", plugin));
}

std::string SlurmSetup::stock_lua() const {
  try {
    return read_file(conf_file("job_submit.lua"), slurm::SlurmConf::kLargestFile);
  } catch (const Error&) {
    return "";
  }
}

bool SlurmSetup::loads_engine_from_lua() const {
  if (!has_submit_plugin("lua")) return false;
  const std::string script = stock_lua();
  return std::ranges::any_of(lines_of(script), [](std::string_view line) {
    const std::vector<std::string_view> words = split(line.substr(0, line.find("--")), " \t=(\"')");
    return std::ranges::adjacent_find(words, [](std::string_view first, std::string_view second) {
             return first == "require" && second == "steward";
           }) != words.end();
  });
}

bool SlurmSetup::runs_steward_health() const {
  const std::string program = conf.value("HealthCheckProgram");
  if (name_in(program) == "steward-health") return true;
  try {
    // The program may be a wrapper script that sets variables for steward-health.
    const std::string text = read_file(program, size_t{64} << 10);
    return text.find("steward-health") != std::string::npos ||
           text.find("steward health") != std::string::npos;
  } catch (const Error&) {
    return false;
  }
}

bool SlurmSetup::runs_nhc() const {
  return name_in(conf.value("HealthCheckProgram")).starts_with("nhc");
}

bool SlurmSetup::has_task_plugin(std::string_view name) const {
  return conf.lists("TaskPlugin", name) || conf.lists("TaskPlugin", fmt::format("task/{}", name));
}

}  // namespace steward::commands
