// Who can read the secrets, and who can change what root and SlurmUser run.
#include "commands/doctor/check.h"
#include "commands/doctor/exposure.h"

namespace steward::commands {
namespace {

void append(Strings& paths, const Strings& more) {
  paths.insert(paths.end(), more.begin(), more.end());
}

Strings secrets_of(const Host& host) {
  const Survey& survey = host.survey;
  Strings paths{survey.beside("slurmdbd.conf"), survey.beside("slurm.key"),
                survey.beside("slurm.jwks"), "/etc/munge/munge.key"};
  for (const std::string& option : survey.conf.list("AuthAltParameters")) {
    if (option.starts_with("jwt_key=")) paths.push_back(option.substr(option.find('=') + 1));
  }
  if (host.config && host.config->billing && host.config->billing->publish)
    paths.push_back(host.config->billing->publish->password_file);
  std::erase_if(paths, [](const std::string& path) { return !file_exists(path); });
  return paths;
}

/// Slurm takes a pattern for most of these.
void add_programs(const slurm::SlurmConf& conf, const Strings& keys, Strings& paths) {
  for (const std::string& key : keys) {
    for (const std::string& program : conf.all(key)) {
      const bool is_pattern = program.find_first_of("*?[") != std::string::npos;
      if (is_pattern) append(paths, slurm::matching_paths(program));
      if (program.starts_with('/')) paths.push_back(is_pattern ? directory_of(program) : program);
    }
  }
}

Strings run_on_a_node(const Host& host) {
  Strings paths;
  add_programs(host.survey.conf, {"Prolog", "Epilog", "HealthCheckProgram", "RebootProgram"},
               paths);
  if (const slurm::Plugstack::Entry* entry = host.survey.plugstack.find(kNodePlugin)) {
    if (const std::string plugin = host.survey.find_plugin(entry->plugin); !plugin.empty())
      paths.push_back(path_beside(plugin, "steward-node"));
  }
  if (!host.config) return paths;
  const node::NodeConfig& config = host.config->node;
  paths.push_back(host.config->resctrl.file);
  if (config.health.is_given || host.survey.runs_steward_health())
    append(paths, health::Scripts::paths_for(config.health.file));
  for (const auto* hooks : {&config.node.on_start, &config.node.on_end}) {
    for (const node::Hook& hook : *hooks) {
      if (hook.command[0].starts_with('/')) paths.push_back(hook.command[0]);
    }
  }
  return paths;
}

Strings run_with_privilege(const Host& host) {
  const Survey& survey = host.survey;
  Strings paths{host.config_path, survey.plugstack.path};
  for (const auto& [path, text] : survey.conf.contents) paths.push_back(path);
  append(paths, survey.plugstack.files);
  append(paths, survey.plugin_directories());
  for (const slurm::Plugstack::Entry& entry : survey.plugstack.entries)
    paths.push_back(survey.find_plugin(entry.plugin));
  for (const std::string_view plugin : {kSubmitPlugin, kTaskPlugin})
    paths.push_back(survey.find_plugin(plugin));
  if (survey.is_controller) {
    add_programs(
        survey.conf,
        {"PrologSlurmctld", "EpilogSlurmctld", "MailProg", "ResumeProgram", "SuspendProgram"},
        paths);
    if (survey.submits_through("lua")) paths.push_back(survey.beside("job_submit.lua"));
  }
  if (survey.is_node) append(paths, run_on_a_node(host));
  std::erase(paths, "");
  return paths;
}

}  // namespace

bool require_safe(const Host& host, const Strings& paths, Notes& notes) {
  const uid_t trusted = host.slurm_user().uid;
  bool is_safe = true;
  for (const std::string& path : paths) {
    const std::optional<Exposure> exposure = open_to_change(path, trusted);
    if (!exposure) continue;
    is_safe = false;
    // One directory may stand above many of the files.
    if (std::ranges::count(notes.findings, exposure->remedy, &Finding::remedy) > 0) continue;
    notes.fault(
        fmt::format("{} can change {}{}, and so take over the cluster", exposure->who,
                    exposure->path, exposure->path == path ? "" : ", which leads to " + path),
        exposure->remedy);
  }
  return is_safe;
}

void examine_secrets(const Host& host, Notes& notes) {
  const Strings paths = secrets_of(host);
  for (const std::string& path : paths) {
    const std::optional<Exposure> exposure = open_to_reading(path, host.slurm_user().gid);
    if (!exposure) continue;
    notes.fault(fmt::format("{} can read {}", exposure->who, path),
                exposure->remedy + ", see that its daemon's user owns it, and change the secret");
  }
  const slurm::Plugstack::Entry* reporter = host.survey.plugstack.find(kReportPlugin);
  if (reporter != nullptr && !reporter->argument("password").empty())
    notes.warn(fmt::format("{}: every user can read the broker's password", reporter->place),
               "send the reports from stewardd, with billing.publish");
  if (notes.findings.empty() && !paths.empty())
    notes.ok(fmt::format("closed to users: {}", join(paths, ", ")));
}

void examine_permissions(const Host& host, Notes& notes) {
  if (!require_safe(host, run_with_privilege(host), notes)) return;
  const std::string user = host.survey.slurm_user();
  notes.ok(fmt::format("only root{} can change what Slurm and Steward run here",
                       user == "root" ? "" : " or " + user));
}

}  // namespace steward::commands
