// What spank_steward.so runs: `steward-node start|prolog|epilog [config=FILE] [state=FOLDER]`.
#include <sys/stat.h>
#include <unistd.h>

#include <ctime>
#include <span>

#include "base/host.h"
#include "base/log.h"
#include "health/node_state.h"
#include "node/lifecycle.h"
#include "node/protocol.h"
#include "node_tools/health.h"
#include "resctrl/machine.h"
#include "slurm/installation.h"

namespace steward::node_tools {
namespace {

bool speaks_of_resctrl(const std::string& path) {
  return file_exists(path_beside(path, "resctrl.yaml")) ||
         resctrl::read_attribute(path).find("resctrl") != std::string::npos;
}

bool is_fresh(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && status.st_mtime > std::time(nullptr) - 5;
}

/// A mistake in the file must neither drain every node that gets a job, nor switch the checks off.
NodeConfig read_config(const std::string& path) {
  const std::string saved = health::NodeState::folder() + "/last-good.yaml";
  const std::string last_good =
      file_exists(saved) ? read_file(saved, ConfigFiles::kLargestFile) : "";
  try {
    ConfigFiles files(path);
    // Slurm's file is enough for resctrl.
    if (last_good.empty() && !file_exists(path) && file_exists(files.resolve("resctrl.yaml")))
      files.supply_main("");
    NodeConfig config = NodeConfig::read(files);
    if (!last_good.empty() && files.contents().at(path).empty() && is_fresh(path))
      throw Error("{} is empty, as in the middle of a copy", path);
    if (files.contents().at(path) != last_good)
      health::NodeState::save(saved, files.contents().at(path));
    return config;
  } catch (const Error& error) {
    log::error("{}; {}", error.what(),
               last_good.empty() ? "this job gets no checks, scratch or commands"
                                 : "the last good file stays in force");
  }
  ConfigFiles copy(path, {{path, last_good}});
  NodeConfig config = NodeConfig::read(copy);
  if (last_good.empty() && speaks_of_resctrl(path)) {
    // Going without would lift the limits. So this works or drains the node.
    config.resctrl = [path] {
      ConfigFiles files(path);
      return resctrl::Settings::read(files);
    };
  }
  return config;
}

/// slurmd does not tell a plugin while it starts.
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
    return health({own_program(), stage}, {arguments.begin() + 1, arguments.end()});
  if (stage != "start" && stage != "prolog" && stage != "epilog")
    throw Error("this program is for spank_steward.so to run");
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
      log::error("plugstack.conf: {} is neither config=FILE nor state=FOLDER", excerpt(argument));
    }
  }
  setenv("PATH",
         "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:" STEWARD_SLURM_BIN_DIR, 0);
  umask(022);
  const std::string path = find_config(slurm::slurm_conf_path());
  if (stage == "start") {
    node::start_isolation(name_of_starting_node(), [&] { return read_config(path).resctrl(); });
    return 0;
  }

  const node::Job job = node::Job::from_environment();
  const NodeConfig config = read_config(path);
  health::Run checks = checks_for(config.health, job.node);
  checks.one_check = {own_program(), "health"};
  checks.is_gate = true;
  if (stage == "prolog")
    return node::prolog(job, config.node, checks, config.resctrl) ? 0 : node::kDoNotStart;
  node::epilog(job, config.node, checks);
  return 0;
}

}  // namespace
}  // namespace steward::node_tools

int main(int argc, char** argv) {
  try {
    return steward::node_tools::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "steward: %s\n", error.what());
    return 1;
  }
}
