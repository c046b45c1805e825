// steward.yaml, the policy in it, and the lines of Slurm's files that it needs.
#include <unistd.h>

#include <filesystem>

#include "commands/check/policy_names.h"
#include "commands/doctor/check.h"
#include "core/base/shell_words.h"
#include "policy/engine/policy.h"

namespace steward::commands {
namespace {

void report_missing_config(const Host& host, Findings& findings) {
  const SlurmSetup& setup = host.setup;
  const std::string message = "there is no " + host.config_path;
  const std::string copy =
      "copy the file from the controller; at a configless site, run 'steward distribute' there";
  if (setup.is_controller && setup.enforces_policy()) {
    findings.fault(
        message +
            ", so slurmctld uses the last good policy; if there is none, only root can submit jobs",
        "restore the file, or create it with steward init");
  } else if (setup.is_node && !host.features.resctrl &&
             setup.plugstack.find(kNodePlugin) != nullptr) {
    findings.fault(message + ", so jobs start on this node unchecked and without scratch", copy);
  } else if (setup.is_controller) {
    findings.warn(message + ", so Steward does nothing", "create the file with steward init");
  } else if (setup.is_node) {
    findings.warn(message + ", so Steward is not configured on this node", copy);
  } else {
    findings.warn(message + ", so steward bill and steward explain do not work here", copy);
  }
}

void check_node_paths(const Configuration& config, Findings& findings) {
  const health::Settings& health = config.node.health;
  if (health.is_given && !file_exists(health.file))
    findings.fault(fmt::format("there is no {}, so this node is never checked", health.file),
                   "copy the file to this node, or set health.file to another path");
  for (const node::ScratchPattern& pattern : config.node.node.scratch) {
    if (std::error_code ignored; !std::filesystem::is_directory(pattern.base(), ignored))
      findings.fault(
          fmt::format("there is no directory {}, so each job drains this node", pattern.base()),
          "mount the file system, or run mkdir -p " + shell_quoted(pattern.base()));
  }
  for (const auto* hooks : {&config.node.node.on_start, &config.node.node.on_end}) {
    for (const node::Hook& hook : *hooks) {
      if (hook.command[0].starts_with('/') && !file_exists(hook.command[0]))
        findings.fault(fmt::format("there is no {}, so each job drains this node", hook.command[0]),
                       "install the program, or remove it from node.on_start and node.on_end");
    }
  }
}

void check_writable(const std::string& path, const UnixUser& user, Findings& findings) {
  if (path.empty()) return;
  const std::string place = file_exists(path) ? path : directory_of(path);
  if (access(place.c_str(), W_OK) == 0) return;
  findings.fault(fmt::format("{} cannot write {}", user.name, path),
                 shell_line(file_exists(place) ? Strings{"chown", user.name, place}
                                               : Strings{"install", "-d", "-o", user.name, place}));
}

}  // namespace

void check_configuration(const Host& host, Findings& findings) {
  if (!host.config) {
    for (const std::string_view line : lines_of(host.config_error))
      findings.fault(std::string(line), "correct this error, and run steward check");
    return;
  }
  if (!host.has_config_file()) report_missing_config(host, findings);
  if (host.setup.is_node) check_node_paths(*host.config, findings);
  for (const std::string& warning : host.config_warnings) {
    // Files that only nodes need are checked above.
    if (!warning.ends_with("on this machine"))
      findings.warn(warning, "change the configuration, unless this is intended");
  }
  if (findings.all.empty())
    findings.ok(fmt::format("{} has no mistake outside its policy", host.config_path));
}

void check_policy(const Host& host, Findings& findings) {
  if (!host.setup.is_controller || !host.config || !host.config->has_policy) return;
  const UnixUser user = host.slurm_user();
  if (geteuid() != 0 && geteuid() != user.uid) {
    findings.skip(fmt::format("only root and {} can load the policy as slurmctld does", user.name));
    return;
  }
  // The policy must load with slurmctld's permissions, and the doctor must never run the site's Lua
  // as root.
  if (geteuid() == 0) switch_to_user(user);
  ConfigFiles files(host.config_path);
  try {
    const policy::Policy policy = policy::Policy::load(files);
    findings.ok(fmt::format("{} can load the policy, which has {}", user.name,
                            counted(policy.rules.size(), "rule")));
    check_writable(policy.log_path, user, findings);
    check_writable(policy.stats_path, user, findings);
    for (const UnknownName& name : unknown_names(files, host.setup.conf))
      findings.add(name.refuses_jobs ? Severity::fault : Severity::warning, name.message,
                   "correct the name");
  } catch (const Error& error) {
    for (const std::string_view line : lines_of(error.what()))
      findings.fault(std::string(line),
                     fmt::format("correct this error, and run steward check as {}", user.name));
  }
  for (const std::string& warning : files.warnings())
    findings.warn(warning, "change the configuration, unless this is intended");
  Strings paths;
  for (const auto& [path, stamp] : files.stamps()) {
    if (path != host.config_path) paths.push_back(path);
  }
  check_write_access(host, paths, findings);
}

void check_lines(const Host& host, Findings& findings) {
  if (!host.config || !host.has_config_file()) return;
  for (const Change& change : changes_for(host.setup, host.features, InstallPaths::here())) {
    findings.add(
        change.is_essential ? Severity::fault : Severity::warning,
        fmt::format("{}: {}", change.line.substr(0, change.line.find('=')), change.consequence),
        fmt::format("on every host, {}; then restart Slurm's daemons", change.instruction()));
  }
  const std::string program = host.setup.conf.value("HealthCheckProgram");
  if (host.features.health && !program.empty() && !host.setup.runs_nhc() &&
      !host.setup.runs_steward_health())
    findings.warn("HealthCheckProgram: nodes that Steward drains are never resumed",
                  fmt::format("call steward-health from {}", program));
  if (findings.all.empty()) findings.ok("Slurm's files have every line that steward.yaml needs");
}

}  // namespace steward::commands
