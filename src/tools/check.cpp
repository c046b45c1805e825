#include "billing/settings.h"
#include "metrics/settings.h"
#include "node_tools/health.h"
#include "policy/policy.h"
#include "service/settings.h"
#include "tools/commands.h"

namespace steward::tools {

namespace {

/// Only its form: a check's arguments may depend on the node.
void check_nhc_conf(const health::Settings& settings, ConfigFiles& files) {
  if (!settings.is_given) return;
  if (!file_exists(settings.file)) {
    files.warn(fmt::format("there is no {} on this machine", settings.file));
    return;
  }
  Strings mistakes;
  for (const health::Line& line : health::lines_for({.settings = settings, .names = {""}})) {
    if (!line.mistake.empty())
      mistakes.push_back(fmt::format("{}:{}: {}", settings.file, line.number, line.mistake));
  }
  if (!mistakes.empty()) throw Error("{}", join(mistakes, "\n"));
}

}  // namespace

int check(const std::string& config) {
  ConfigFiles files(config);
  policy::Policy policy;
  try {
    policy = policy::Policy::load(files);
    check_nhc_conf(node_tools::NodeConfig::read(files).health, files);
    for (std::string& warning : resctrl::Settings::read(files).warnings)
      files.warn(std::move(warning));
    service::Settings::read(files);
    metrics::Settings::read(files);
    if (!billing::Settings::read(files) && policy.needs.budget)
      files.warn("the budget rule passes every job, as there is no 'billing' section for stewardd");
  } catch (const Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
  for (const std::string& warning : files.warnings()) fmt::print(stderr, "warning: {}\n", warning);
  for (const std::string& path : {policy.log_path, policy.stats_path}) {
    if (!path.empty() && !file_exists(folder_of(path))) {
      fmt::print(stderr, "warning: there is no folder {} on this machine to write {} in\n",
                 folder_of(path), path);
    }
  }

  fmt::print("{} is good: {} rule{}\n", config, policy.rules.size(),
             policy.rules.size() == 1 ? "" : "s");
  for (const policy::ConfiguredRule& rule : policy.rules) {
    const bool enforces = rule.mode == policy::Mode::enforce;
    for (const std::string& name : rule.step_names)
      fmt::print("  {}{}\n", name, enforces ? "" : fmt::format(" ({})", name_of(rule.mode)));
  }
  return 0;
}

}  // namespace steward::tools
