#include "commands/check/configuration.h"
#include "commands/check/policy_names.h"
#include "commands/commands.h"
#include "node/health/lint.h"
#include "policy/engine/policy.h"
#include "slurm/api/installation.h"

namespace steward::commands {
namespace {

/// Returns false if there is no file to check.
bool check_health_file(const health::Settings& settings) {
  if (!settings.is_given || !file_exists(settings.file)) return false;
  const health::Lint lint = health::lint(settings);
  for (const std::string& warning : lint.warnings) fmt::print(stderr, "warning: {}\n", warning);
  if (!lint.mistakes.empty()) throw Error("{}", join(lint.mistakes, "\n"));
  return true;
}

/// Does nothing if this machine has no slurm.conf.
void check_names(ConfigFiles& files) {
  const std::string slurm_conf = slurm::slurm_conf_path();
  if (!file_exists(slurm_conf)) return;
  Strings mistakes;
  for (UnknownName& name : unknown_names(files, slurm::SlurmConf::read(slurm_conf))) {
    if (name.refuses_jobs) {
      mistakes.push_back(std::move(name.message));
    } else {
      files.warn(std::move(name.message));
    }
  }
  if (!mistakes.empty()) throw Error("{}", join(mistakes, "\n"));
}

}  // namespace

int check(const std::string& config) {
  ConfigFiles files(config);
  policy::Policy policy;
  std::string health_file;
  try {
    policy = policy::Policy::load(files);
    const Configuration found = Configuration::read(files);
    if (check_health_file(found.node.health)) health_file = found.node.health.file;
    check_names(files);
    if (!found.billing && policy.needs.budget)
      files.warn(
          "the budget rule accepts every job, because there is no 'billing' section for stewardd");
    if (!found.usage && !policy.needs.recent_use_file.empty())
      files.warn("the advise rule says nothing, because there is no 'usage' section for stewardd");
  } catch (const Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
  for (const std::string& warning : files.warnings()) fmt::print(stderr, "warning: {}\n", warning);
  for (const std::string& path : {policy.log_path, policy.stats_path}) {
    if (!path.empty() && !file_exists(directory_of(path))) {
      fmt::print(stderr, "warning: there is no directory {} on this machine to write {} in\n",
                 directory_of(path), path);
    }
  }

  fmt::print("{} is good: {}\n", config, counted(policy.rules.size(), "rule"));
  for (const policy::ConfiguredRule& rule : policy.rules) {
    const bool enforces = rule.mode == policy::Mode::enforce;
    for (const std::string& name : rule.step_names)
      fmt::print("  {}{}\n", name, enforces ? "" : fmt::format(" ({})", name_of(rule.mode)));
  }
  if (!health_file.empty()) fmt::print("{} is good\n", health_file);
  return 0;
}

}  // namespace steward::commands
