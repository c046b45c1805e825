#include <unistd.h>

#include "commands/commands.h"
#include "policy/engine/policy.h"
#include "slurm/api/installation.h"
#include "slurm/lab/processes.h"

namespace steward::commands {
namespace {

void start(lab::Options options) {
  if (!options.config.empty()) {
    // The lab starts even with a broken policy, as a real controller does.
    try {
      ConfigFiles files(options.config);
      policy::Policy::load(files);
    } catch (const Error& error) {
      fmt::print(stderr, "warning: only root can submit jobs until this is fixed:\n{}\n",
                 error.what());
    }
  }
  lab::up(std::move(options));
}

}  // namespace

int lab_up(const lab::Options& options) {
  start(options);
  const std::string where =
      options.directory == lab::default_directory() ? "" : " --dir " + options.directory;
  fmt::print(
      "Slurm {0} is up in {1}, with {2}.\n  steward lab run{3} sinfo\n  steward lab down{3}\n",
      slurm::built_for().name(), options.directory, counted(options.nodes, "node"), where);
  return 0;
}

int lab_run(lab::Options options, bool own_lab, const std::string& user, const Strings& command) {
  if (!own_lab) {
    const bool names_a_lab = options.directory != lab::default_directory();
    if (names_a_lab || lab::is_up(options.directory))
      return lab::run(options.directory, user, command);
    fmt::print(stderr, "No lab is up, so a temporary lab is started for this command.\n");
  }

  options.directory += fmt::format("-{}", getpid());
  options.owner = getpid();
  start(options);
  // The command runs in a child, because a process inside the lab cannot stop the lab.
  const pid_t child = checked(fork(), "cannot fork");
  if (child == 0) return lab::run(options.directory, user, command);
  const int status = lab::wait_for_foreground_child(child);
  lab::down(options.directory);
  return status;
}

int lab_down(const std::string& directory) {
  if (!lab::down(directory)) fmt::print("No lab is up in {}.\n", directory);
  return 0;
}

}  // namespace steward::commands
