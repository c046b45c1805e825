#include "commands/commands.h"
#include "core/base/shell_words.h"
#include "policy/workbench/description.h"
#include "policy/workbench/explanation.h"
#include "policy/workbench/test_file.h"

namespace steward::commands {

int explain(const ExplainOptions& options) {
  using namespace workbench;
  Attempt attempt{.command = {.words = options.command, .environment = own_environment()},
                  .user = options.user,
                  .update = split_words(options.update),
                  .counts_real_jobs = options.cluster.empty() && options.other_jobs.empty()};
  attempt.command.check();
  if (!options.date.empty()) attempt.time = read_request_time(options.date);
  for (const std::string& line : options.other_jobs) {
    attempt.other_jobs.push_back(
        {.words = split_words(line), .environment = own_environment(), .script = "#!/bin/sh\n"});
    attempt.other_jobs.back().check();
  }

  std::optional<TestFile> described;
  if (!options.cluster.empty()) described.emplace(options.cluster, "cluster");
  std::string config = options.config;
  if (config.empty())
    config = described ? described->config() : find_config(slurm::slurm_conf_path());
  Workbench bench(Site(described ? described->root() : Yaml::parse({})), config);

  const Trial trial = bench.run(attempt);
  fmt::print("{}", options.json ? explanation_json(trial)
                                : explanation(trial, bench.policy(), cli::Palette::for_stdout()));
  return trial.last().is_accepted() ? 0 : 1;
}

}  // namespace steward::commands
