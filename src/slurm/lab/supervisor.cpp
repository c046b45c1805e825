#include "slurm/lab/supervisor.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "core/os/fork.h"
#include "slurm/api/installation.h"
#include "slurm/lab/daemons.h"
#include "slurm/lab/isolation.h"
#include "slurm/lab/processes.h"

namespace steward::lab {
namespace {

sigset_t block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGCHLD}) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

template <class Body>
pid_t fork_reporting_to(const Directory& directory, const Body& body) {
  const pid_t child = checked(fork(), "cannot fork");
  if (child != 0) return child;
  try {
    try {
      body();
      _exit(0);
    } catch (const std::exception& error) {
      replace_file(directory / Directory::kFailure, error.what());
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nowhere to report it
  }
  _exit(1);
}

[[noreturn]] void run_init(const Directory& directory, const Options& options) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (options.backup && !options.namespaces)
    throw Error("a backup controller needs its own host name, so the lab needs namespaces");
  if (options.auth_slurm && !slurm::built_for().is_at_least(23, 11))
    throw Error("auth/slurm is new in Slurm 23.11");
  if (options.namespaces) isolate(directory);
  if (options.auth_slurm || options.configless) {
    if (!options.namespaces) throw Error("this lab needs its own /run, so it needs namespaces");
    replace_run_directory({});
    // A configless host needs munge before it has slurm.conf, so it uses the default socket.
    make_directory("/run/munge");
    std::filesystem::create_symlink(directory / Directory::kMungeSocket,
                                    "/run/munge/munge.socket.2");
  }
  const ClusterConfig cluster(directory, options);
  cluster.write();
  use_lab_environment(cluster.environment());
  checked(chdir(directory.path().c_str()), "cannot enter", directory.path());

  Daemons daemons(cluster);
  daemons.start();
  replace_file(directory / Directory::kReady, "");
  for (const sigset_t signals = block_signals();; daemons.reap()) {
    if (sigwaitinfo(&signals, nullptr) != SIGHUP) continue;
    try {
      const std::string request = directory.read(Directory::kRequest);
      const std::string daemon = request.substr(request.find(' ') + 1);
      if (!request.starts_with("start ")) daemons.stop_one(daemon);
      if (!request.starts_with("stop ")) daemons.start_one(daemon);
      replace_file(directory / Directory::kDone, "");
    } catch (const Error& error) {
      replace_file(directory / Directory::kFailure, error.what());
    }
  }
}

void run_supervisor(const Directory& directory, Options options, pid_t caller) {
  const sigset_t signals = block_signals();
  setsid();
  close_inherited_files({});  // A reader of the caller's output must not wait for the lab to end.
  const Fd lock = directory.lock();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  options.namespaces = options.namespaces && unshare_processes();
  const pid_t init = fork_reporting_to(directory, [&] { run_init(directory, options); });
  replace_file(directory / Directory::kInitPid, std::to_string(init));

  bool was_ready = false;
  bool has_failed = false;
  for (constexpr timespec kCheckInterval{0, 200'000'000}; !has_failed;) {
    if (const int signal = sigtimedwait(&signals, nullptr, &kCheckInterval);
        signal == SIGTERM || signal == SIGINT)
      break;
    const bool caller_is_alive = was_ready || is_alive(caller);
    was_ready = was_ready || file_exists(directory / Directory::kReady);
    if ((!was_ready && !caller_is_alive) || (options.owner != 0 && !is_alive(options.owner))) break;
    for (pid_t child = 0; (child = waitpid(-1, nullptr, WNOHANG)) > 0;)
      has_failed = has_failed || child == init;
  }
  kill_descendants();
  // After a failure the directory stays, so that the user can read the logs.
  if (!has_failed) directory.remove();
}

}  // namespace

pid_t start_supervisor(const Directory& directory, const Options& options) {
  const pid_t caller = getpid();
  return fork_reporting_to(directory, [&] { run_supervisor(directory, options, caller); });
}

}  // namespace steward::lab
