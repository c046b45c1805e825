// steward.yaml, the policy in it, and the lines of Slurm's files that it needs.
#include <unistd.h>

#include <filesystem>

#include "commands/check/policy_names.h"
#include "commands/doctor/check.h"
#include "core/base/shell_words.h"
#include "policy/engine/policy.h"

namespace steward::commands {
namespace {

void note_absence(const Host& host, Notes& notes) {
  const Survey& survey = host.survey;
  const std::string message = "there is no " + host.config_path;
  const std::string copy = "copy it here from the controller; Slurm does not hand it out";
  if (survey.is_controller && survey.enforces_policy()) {
    notes.fault(message + ", so the last good policy is in force, or else only root can submit",
                "put it back, or write one with steward init");
  } else if (survey.is_node && !host.parts.resctrl &&
             survey.plugstack.find(kNodePlugin) != nullptr) {
    notes.fault(message + ", so jobs start on this node unchecked and without scratch", copy);
  } else if (survey.is_controller) {
    notes.warn(message + ", so Steward does nothing", "write one with steward init");
  } else if (survey.is_node) {
    notes.warn(message + ", so this node has none of its settings", copy);
  } else {
    notes.warn(message + ", so steward bill and steward explain do not work here", copy);
  }
}

void require_node_paths(const Configuration& config, Notes& notes) {
  const health::Settings& health = config.node.health;
  if (health.is_given && !file_exists(health.file))
    notes.fault(fmt::format("there is no {}, so this node is never checked", health.file),
                "copy it here, or name another as health.file");
  for (const node::ScratchPattern& pattern : config.node.node.scratch) {
    if (std::error_code ignored; !std::filesystem::is_directory(pattern.base(), ignored))
      notes.fault(
          fmt::format("there is no directory {}, so each job drains this node", pattern.base()),
          "mount it, or mkdir -p " + shell_quoted(pattern.base()));
  }
  for (const auto* hooks : {&config.node.node.on_start, &config.node.node.on_end}) {
    for (const node::Hook& hook : *hooks) {
      if (hook.command[0].starts_with('/') && !file_exists(hook.command[0]))
        notes.fault(fmt::format("there is no {}, so each job drains this node", hook.command[0]),
                    "install it, or take it out of node.on_start and node.on_end");
    }
  }
}

void require_writable(const std::string& path, const UnixUser& user, Notes& notes) {
  if (path.empty()) return;
  const std::string place = file_exists(path) ? path : directory_of(path);
  if (access(place.c_str(), W_OK) == 0) return;
  notes.fault(fmt::format("{} cannot write {}", user.name, path),
              shell_line(file_exists(place) ? Strings{"chown", user.name, place}
                                            : Strings{"install", "-d", "-o", user.name, place}));
}

}  // namespace

void examine_configuration(const Host& host, Notes& notes) {
  if (!host.config) {
    for (const std::string_view line : lines_of(host.config_error))
      notes.fault(std::string(line), "correct it, and run steward check");
    return;
  }
  if (!host.has_config_file()) note_absence(host, notes);
  if (host.survey.is_node) require_node_paths(*host.config, notes);
  for (const std::string& warning : host.config_warnings) {
    // What only nodes need, they are asked for above.
    if (!warning.ends_with("on this machine"))
      notes.warn(warning, "change that, unless it is meant");
  }
  if (notes.findings.empty()) notes.ok(host.config_path + " is good");
}

void examine_policy(const Host& host, Notes& notes) {
  if (!host.survey.is_controller || !host.config || !host.config->has_policy) return;
  const UnixUser user = host.slurm_user();
  if (geteuid() != 0 && geteuid() != user.uid) {
    notes.skip(fmt::format("only root and {} can load the policy as slurmctld does", user.name));
    return;
  }
  // So that it sees what slurmctld does, and the site's Lua never runs as root on our account.
  if (geteuid() == 0) switch_to_user(user);
  ConfigFiles files(host.config_path);
  try {
    const policy::Policy policy = policy::Policy::load(files);
    notes.ok(fmt::format("{} can load its {}", user.name, counted(policy.rules.size(), "rule")));
    require_writable(policy.log_path, user, notes);
    require_writable(policy.stats_path, user, notes);
    for (const UnknownName& name : unknown_names(files, host.survey.conf))
      notes.add(name.refuses_jobs ? Grade::fault : Grade::warning, name.message,
                "correct the name");
  } catch (const Error& error) {
    for (const std::string_view line : lines_of(error.what()))
      notes.fault(std::string(line),
                  fmt::format("correct it, and run steward check as {}", user.name));
  }
  for (const std::string& warning : files.warnings())
    notes.warn(warning, "change that, unless it is meant");
  Strings paths;
  for (const auto& [path, stamp] : files.stamps()) {
    if (path != host.config_path) paths.push_back(path);
  }
  require_safe(host, paths, notes);
}

void examine_lines(const Host& host, Notes& notes) {
  if (!host.config || !host.has_config_file()) return;
  for (const Change& change : changes_for(host.survey, host.parts, Installed::here())) {
    notes.add(
        change.is_essential ? Grade::fault : Grade::warning,
        fmt::format("{}: {}", change.line.substr(0, change.line.find('=')), change.without_it),
        change.instruction() + ", on every host; then restart Slurm's daemons");
  }
  const std::string program = host.survey.conf.value("HealthCheckProgram");
  if (host.parts.health && !program.empty() && !host.survey.runs_nhc() &&
      !host.survey.runs_steward_health())
    notes.warn("HealthCheckProgram: no node that Steward drains is resumed",
               fmt::format("have {} run steward-health", program));
  if (notes.findings.empty()) notes.ok("Slurm's files have every line that steward.yaml needs");
}

}  // namespace steward::commands
