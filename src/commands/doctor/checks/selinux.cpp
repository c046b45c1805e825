// Under SELinux, a file that was moved from a home or temporary directory keeps that label.
#include <sys/xattr.h>

#include "commands/doctor/check.h"

namespace steward::commands {
namespace {

/// The type in a label such as `system_u:object_r:etc_t:s0`. Empty if the file has none.
std::string selinux_type_of(const std::string& path) {
  std::array<char, 256> label{};
  if (getxattr(path.c_str(), "security.selinux", label.data(), label.size() - 1) < 0) return "";
  const std::vector<std::string_view> parts = fields_of(label.data(), ':');
  return parts.size() < 3 ? "" : std::string(parts[2]);
}

Strings files_that_daemons_open(const Host& host) {
  const SlurmSetup& setup = host.setup;
  Strings paths{host.config_path, setup.plugstack.path};
  for (const std::string_view plugin : {kSubmitPlugin, kNodePlugin, kTaskPlugin})
    paths.push_back(setup.find_plugin(plugin));
  if (host.config) {
    const ServiceSettings& service = host.config->service;
    paths.insert(paths.end(),
                 {service.state, service.database_password_file, host.config->node.health.file});
    if (service.tls) paths.insert(paths.end(), {service.tls->certificate, service.tls->key});
  }
  return paths;
}

/// The domain of a daemon, such as `unconfined_service_t`. Empty if it does not run.
std::string domain_of(const Host& host, std::string_view daemon) {
  if (!host.runs(daemon)) return "";
  const std::string path =
      fmt::format("/proc/{}/attr/current", host.processes.find(daemon)->second);
  try {
    const std::string label = read_file(path, 4096);
    const std::vector<std::string_view> parts = fields_of(label, ':');
    return parts.size() < 3 ? "" : std::string(parts[2]);
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

void check_selinux(const Host& host, Findings& findings) {
  constexpr const char* kMode = "/sys/fs/selinux/enforce";
  if (!file_exists(kMode) || trim(read_file(kMode, 16)) != "1") return;
  constexpr std::array<std::string_view, 6> kForeignTypes{
      "user_home_t", "admin_home_t", "user_tmp_t", "tmp_t", "default_t", "unlabeled_t"};
  for (const std::string& path : files_that_daemons_open(host)) {
    if (const std::string type = selinux_type_of(path); contains(kForeignTypes, type))
      findings.warn(fmt::format("{} has the SELinux type {}, which a confined service may not open",
                                path, type),
                    fmt::format("restorecon -Rv {}. Outside the system's directories, first give "
                                "it a type with 'semanage fcontext'",
                                path));
  }
  for (const std::string_view daemon : {"slurmctld", "slurmd", "stewardd"}) {
    const std::string domain = domain_of(host, daemon);
    if (domain.empty() || domain.starts_with("unconfined") || domain == "initrc_t") continue;
    findings.warn(
        fmt::format("{} runs in the SELinux domain {}, for which Steward has no rules", daemon,
                    domain),
        "look for denials with 'ausearch -m avc -ts recent', and allow what the manual lists");
  }
  if (findings.all.empty())
    findings.ok("SELinux is enforcing, and confines neither Steward's files nor the daemons");
}

}  // namespace steward::commands
