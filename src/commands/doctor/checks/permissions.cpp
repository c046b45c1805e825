// Who can read the secrets, and who can change what root and SlurmUser run.
#include "commands/doctor/check.h"
#include "core/os/exposure.h"

namespace steward::commands {
namespace {

void append(Strings& paths, const Strings& more) {
  paths.insert(paths.end(), more.begin(), more.end());
}

Strings secrets_of(const Host& host) {
  const SlurmSetup& setup = host.setup;
  Strings paths{setup.conf_file("slurmdbd.conf"), setup.conf_file("slurm.key"),
                setup.conf_file("slurm.jwks"), "/etc/munge/munge.key"};
  for (const std::string& option : setup.conf.list("AuthAltParameters")) {
    if (option.starts_with("jwt_key=")) paths.push_back(option.substr(option.find('=') + 1));
  }
  if (host.config && host.config->billing && host.config->billing->publish)
    paths.push_back(host.config->billing->publish->password_file);
  if (host.config && host.config->notify) {
    for (const notify::Route& route : host.config->notify->routes)
      append(paths, {route.server.password_file, route.url_file});
  }
  if (host.config) paths.push_back(host.config->service.database_password_file);
  if (host.config && host.config->service.tls) paths.push_back(host.config->service.tls->key);
  std::erase_if(paths, [](const std::string& path) { return !file_exists(path); });
  return paths;
}

/// Slurm accepts a glob pattern for most of these keys.
void add_programs(const slurm::SlurmConf& conf, const Strings& keys, Strings& paths) {
  for (const std::string& key : keys) {
    for (const std::string& program : conf.all(key)) {
      const bool is_pattern = program.find_first_of("*?[") != std::string::npos;
      if (is_pattern) append(paths, slurm::matching_paths(program));
      if (program.starts_with('/')) paths.push_back(is_pattern ? directory_of(program) : program);
    }
  }
}

Strings privileged_node_paths(const Host& host) {
  Strings paths;
  add_programs(host.setup.conf, {"Prolog", "Epilog", "HealthCheckProgram", "RebootProgram"}, paths);
  if (const slurm::Plugstack::Entry* entry = host.setup.plugstack.find(kNodePlugin)) {
    if (const std::string plugin = host.setup.find_plugin(entry->plugin); !plugin.empty())
      paths.push_back(path_beside(plugin, "steward-node"));
  }
  if (!host.config) return paths;
  const node::NodeConfig& config = host.config->node;
  paths.push_back(host.config->resctrl.file);
  if (config.health.is_given || host.setup.runs_steward_health())
    append(paths, health::Scripts::paths_for(config.health.file));
  for (const auto* hooks : {&config.node.on_start, &config.node.on_end}) {
    for (const node::Hook& hook : *hooks) {
      if (hook.command[0].starts_with('/')) paths.push_back(hook.command[0]);
    }
  }
  return paths;
}

Strings privileged_paths(const Host& host) {
  const SlurmSetup& setup = host.setup;
  Strings paths{host.config_path, setup.plugstack.path};
  for (const auto& [path, text] : setup.conf.contents) paths.push_back(path);
  append(paths, setup.plugstack.files);
  append(paths, setup.plugin_directories());
  for (const slurm::Plugstack::Entry& entry : setup.plugstack.entries)
    paths.push_back(setup.find_plugin(entry.plugin));
  for (const std::string_view plugin : {kSubmitPlugin, kTaskPlugin})
    paths.push_back(setup.find_plugin(plugin));
  if (setup.is_controller) {
    add_programs(
        setup.conf,
        {"PrologSlurmctld", "EpilogSlurmctld", "MailProg", "ResumeProgram", "SuspendProgram"},
        paths);
    if (setup.has_submit_plugin("lua")) paths.push_back(setup.conf_file("job_submit.lua"));
  }
  if (setup.is_node) append(paths, privileged_node_paths(host));
  std::erase(paths, "");
  return paths;
}

}  // namespace

bool check_write_access(const Host& host, const Strings& paths, Findings& findings) {
  const uid_t trusted = host.slurm_user().uid;
  bool is_safe = true;
  for (const std::string& path : paths) {
    const std::optional<Exposure> exposure = write_exposure(path, trusted);
    if (!exposure) continue;
    is_safe = false;
    // Many files may share one unsafe parent directory.
    if (std::ranges::count(findings.all, exposure->fix, &Finding::fix) > 0) continue;
    findings.fault(
        fmt::format("{} can change {}{}, and so take over the cluster", exposure->who,
                    exposure->path, exposure->path == path ? "" : ", which leads to " + path),
        exposure->fix);
  }
  return is_safe;
}

void check_secrets(const Host& host, Findings& findings) {
  const Strings paths = secrets_of(host);
  for (const std::string& path : paths) {
    const std::optional<Exposure> exposure = read_exposure(path, host.slurm_user().gid);
    if (!exposure) continue;
    findings.fault(
        fmt::format("{} can read {}", exposure->who, path),
        exposure->fix + ", make the daemon's user the owner of the file, and replace the secret");
  }
  const slurm::Plugstack::Entry* reporter = host.setup.plugstack.find(kReportPlugin);
  if (reporter != nullptr && !reporter->argument("password").empty())
    findings.warn(fmt::format("{}: every user can read the broker's password", reporter->place),
                  "send the reports from stewardd, with billing.publish");
  if (findings.all.empty() && !paths.empty())
    findings.ok(fmt::format("other users cannot read {}", join(paths, ", ")));
}

void check_permissions(const Host& host, Findings& findings) {
  if (!check_write_access(host, privileged_paths(host), findings)) return;
  const std::string user = host.setup.slurm_user();
  findings.ok(fmt::format("only root{} can change what Slurm and Steward run here",
                          user == "root" ? "" : " or " + user));
}

}  // namespace steward::commands
