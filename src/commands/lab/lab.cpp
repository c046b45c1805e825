#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "commands/commands.h"
#include "core/os/process.h"
#include "policy/engine/policy.h"
#include "slurm/api/installation.h"

namespace steward::tools {
namespace {

void start(lab::Options options) {
  if (!options.config.empty()) {
    // The lab starts all the same, as a real controller would.
    try {
      ConfigFiles files(options.config);
      policy::Policy::load(files);
    } catch (const Error& error) {
      fmt::print(stderr, "warning: only root can submit jobs until this is mended:\n{}\n",
                 error.what());
    }
  }
  lab::up(std::move(options));
}

}  // namespace

int lab_up(const lab::Options& options) {
  start(options);
  const std::string where =
      options.folder == lab::default_folder() ? "" : " --dir " + options.folder;
  fmt::print(
      "Slurm {0} is up in {1}, with {2}.\n  steward lab run{3} sinfo\n  steward lab down{3}\n",
      slurm::built_for().name(), options.folder, counted(options.nodes, "node"), where);
  return 0;
}

int lab_run(lab::Options options, bool own_lab, const std::string& user, const Strings& command) {
  if (!own_lab) {
    const bool means_a_certain_lab = options.folder != lab::default_folder();
    if (means_a_certain_lab || lab::is_up(options.folder))
      return lab::run(options.folder, user, command);
    fmt::print(stderr, "No lab is up, so this command gets one of its own.\n");
  }

  options.folder += fmt::format("-{}", getpid());
  options.owner = getpid();
  start(options);
  // In a child, since a process that has entered the lab cannot leave it to take it down.
  const pid_t child = checked(fork(), "cannot fork");
  if (child == 0) return lab::run(options.folder, user, command);
  for (const int signal : {SIGINT, SIGQUIT}) std::signal(signal, SIG_IGN);
  int status = 0;
  waitpid(child, &status, 0);
  lab::down(options.folder);
  return exit_code(status);
}

int lab_down(const std::string& folder) {
  if (!lab::down(folder)) fmt::print("No lab is up in {}.\n", folder);
  return 0;
}

}  // namespace steward::tools
