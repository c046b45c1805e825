#include "commands/check/configuration.h"

#include <filesystem>

#include "commands/usage/job_scope.h"
#include "core/config/section.h"

namespace steward::commands {
namespace {

bool runs_stock_lua(const Yaml& rule, ConfigFiles& files, const SlurmSetup& setup) {
  const bool applies_to_all_jobs =
      rule["mode"].text_or("enforce") == "enforce" && !rule["when"] && !rule["except"];
  if (rule["use"].text_or("") != "lua" || !applies_to_all_jobs) return false;
  if (const Yaml directory = rule["directory"]) {
    const std::string path = directory.text();
    const std::vector<std::string_view> names = split(path, "/");
    return !names.empty() &&
           setup.stock_lua().find(fmt::format("/{}", names.back())) != std::string::npos;
  }
  std::error_code ignored;
  return std::filesystem::equivalent(files.resolve(rule["file"].text_or("")),
                                     setup.conf_file("job_submit.lua"), ignored);
}

}  // namespace

Configuration Configuration::read(ConfigFiles& files) {
  Section::check_all(files);
  Configuration found{.node = node::NodeConfig::read(files)};
  if (found.node.health.is_given && !file_exists(found.node.health.file))
    files.warn(fmt::format("there is no {} on this machine", found.node.health.file));
  found.resctrl = resctrl::Settings::read(files);
  for (const std::string& warning : found.resctrl.warnings) files.warn(warning);
  found.service = ServiceSettings::read(files);
  found.billing = billing::Settings::read(files);
  found.notify = notify::Settings::read(files);
  found.usage = usage::Settings::read(files, read_job_scope);
  found.fleet = fleet::Settings::read(files);
  if ((found.usage || found.fleet) && !files.main()["service"]["listen"] &&
      found.service.addresses.empty())
    files.warn(
        "the agents of other hosts cannot reach stewardd, because it listens only on 127.0.0.1; "
        "set 'service: {listen: 0.0.0.0:6840}'");
  const Yaml root = files.main();
  found.has_policy = root.has("policy");
  found.has_metrics = root.has("metrics");
  return found;
}

Features Configuration::features(ConfigFiles& files, const SlurmSetup& setup) const {
  const node::Settings& jobs = node.node;
  Features found{.health = node.health.is_given,
                 .node = !jobs.scratch.empty() || jobs.pbs_environment || !jobs.on_start.empty() ||
                         !jobs.on_end.empty() || usage.has_value(),
                 .resctrl = resctrl.is_given,
                 .billing = billing.has_value()};
  for (const Yaml& rule : files.main()["policy"]["rules"].items()) {
    found.policy = true;
    found.budget |= rule["use"].text_or("") == "budget";
    found.stock_lua |= runs_stock_lua(rule, files, setup);
  }
  return found;
}

}  // namespace steward::commands
