#include "commands/commands.h"
#include "core/base/shell_words.h"
#include "policy/workbench/explanation.h"
#include "policy/workbench/test_file.h"

namespace steward::commands {

int explain(const ExplainOptions& options) {
  using namespace workbench;
  const Attempt attempt{.command = {.words = options.command, .environment = own_environment()},
                        .user = options.user,
                        .update = split_words(options.update)};
  attempt.command.check();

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
