// What spank_steward.so runs: `steward-node prolog|epilog [config=FILE] [state=FOLDER]`.
#include <sys/stat.h>

#include <span>

#include "base/host.h"
#include "base/log.h"
#include "health/node_state.h"
#include "node/lifecycle.h"
#include "node/protocol.h"
#include "node_tools/health.h"
#include "slurm/installation.h"

namespace steward::node_tools {
namespace {

/// A mistake in the file must neither drain every node that gets a job, nor switch the checks off.
NodeConfig read_config() {
  const std::string path = find_config(slurm::slurm_conf_path());
  const std::string saved = health::NodeState::folder() + "/last-good.yaml";
  const std::string last_good =
      file_exists(saved) ? read_file(saved, ConfigFiles::kLargestFile) : "";
  try {
    ConfigFiles files(path);
    NodeConfig config = NodeConfig::read(files);
    if (files.contents().at(path) != last_good)
      health::NodeState::save(saved, files.contents().at(path));
    return config;
  } catch (const Error& error) {
    log::error("{}; {}", error.what(),
               last_good.empty() ? "this job gets no checks, scratch or commands"
                                 : "the last good file stays in force");
  }
  ConfigFiles copy(path, {{path, last_good}});
  return NodeConfig::read(copy);
}

int run(const Strings& arguments) {
  const std::string stage = arguments.empty() ? "" : arguments[0];
  if (stage == "health")
    return health({own_program(), stage}, {arguments.begin() + 1, arguments.end()});
  if (stage != "prolog" && stage != "epilog")
    throw Error("this program is for spank_steward.so to run");
  log::send_to([](log::Level /*level*/, const std::string& line) {
    fmt::print(stderr, "steward: {}\n", line);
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

  const node::Job job = node::Job::from_environment();
  const NodeConfig config = read_config();
  health::Run checks = checks_for(config.health, job.node);
  checks.one_check = {own_program(), "health"};
  checks.is_gate = true;
  if (stage == "prolog") return node::prolog(job, config.node, checks) ? 0 : node::kDoNotStart;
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
