// What spank_steward.so runs: `steward-node start|prolog|epilog [config=FILE] [state=DIRECTORY]`.
#include <sys/stat.h>
#include <unistd.h>

#include <span>

#include "build_info.h"
#include "commands/health/health.h"
#include "core/base/log.h"
#include "core/os/host.h"
#include "node/gate/distributed_config.h"
#include "node/gate/lifecycle.h"
#include "node/gate/protocol.h"
#include "slurm/api/installation.h"

namespace steward::commands {
namespace {

node::NodeConfig read_config(const std::string& path) {
  node::NodeConfig config = node::NodeConfig::in_force(path, false);
  if (!config.problem.empty()) log::error("{}", config.problem);
  return config;
}

/// Reads slurmd's command line, because slurmd does not give its node name to a plugin during
/// startup.
std::string name_of_starting_node() {
  const std::string command =
      read_file(fmt::format("/proc/{}/cmdline", getppid()), size_t{1} << 20);
  const std::vector<std::string_view> words = split(command, std::string_view("\0", 1));
  for (size_t i = 1; i < words.size(); ++i) {
    const size_t letter = words[i].find_first_not_of("-DcvMbZ");
    if (!words[i].starts_with('-') || letter == std::string_view::npos || words[i][letter] != 'N')
      continue;
    return std::string(letter + 1 < words[i].size() ? words[i].substr(letter + 1)
                                                    : words.at(i + 1));
  }
  return short_host_name();
}

int run(const Strings& arguments) {
  const std::string stage = arguments.empty() ? "" : arguments[0];
  if (stage == "health")
    return health({own_program_path(), stage}, {arguments.begin() + 1, arguments.end()});
  if (stage != "start" && stage != "prolog" && stage != "epilog")
    throw Error("this program is meant to be run only by spank_steward.so");
  log::send_to([](log::Level level, const std::string& line) {
    fmt::print(stderr, "{}steward: {}\n", level == log::Level::info ? node::kInfoPrefix : "", line);
  });
  for (const std::string& argument : std::span(arguments).subspan(1)) {
    const char* value = argument.c_str() + (argument.find('=') + 1);
    if (argument.starts_with("config=")) {
      setenv("STEWARD_CONF", value, 1);
    } else if (argument.starts_with("state=")) {
      setenv("STEWARD_STATE", value, 1);
    } else {
      log::error("plugstack.conf: {} is neither config=FILE nor state=DIRECTORY",
                 excerpt(argument));
    }
  }
  const std::string programs = fmt::format(
      "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:{}", build_info::kSlurmBinDir);
  setenv("PATH", programs.c_str(), 0);
  umask(022);
  const std::string path = node::find_node_config();
  if (stage == "start") {
    const node::NodeConfig config = read_config(path);
    node::start_isolation(name_of_starting_node(), config.resctrl, config.health.trial_limit);
    return 0;
  }

  const node::Job job = node::Job::from_environment();
  const node::NodeConfig config = read_config(path);
  health::Run checks = checks_for(config, job.node);
  checks.one_check = {own_program_path(), "health"};
  checks.is_gate = true;
  if (stage == "prolog")
    return node::prolog(job, config.node, checks, config.resctrl) ? 0 : node::kDoNotStart;
  node::epilog(job, config.node, checks);
  return 0;
}

}  // namespace
}  // namespace steward::commands

int main(int argc, char** argv) {
  try {
    return steward::commands::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "steward: %s\n", error.what());
    return 1;
  }
}
