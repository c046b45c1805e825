#include "slurm/lab/supervisor.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "core/os/fork.h"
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
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): there is no one left to tell
  }
  _exit(1);
}

[[noreturn]] void be_init(const Directory& directory, const Options& options) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (options.backup && !options.namespaces)
    throw Error("a backup controller needs its own host name, so the lab needs namespaces");
  if (options.namespaces) isolate(directory);
  const Site site(directory, options);
  site.write();
  use_lab_environment(site.environment());
  checked(chdir(directory.path().c_str()), "cannot enter", directory.path());

  Daemons daemons(site);
  daemons.start();
  replace_file(directory / Directory::kReady, "");
  for (const sigset_t signals = block_signals();; daemons.reap()) {
    if (sigwaitinfo(&signals, nullptr) != SIGHUP) continue;
    try {
      const std::string order = directory.read(Directory::kOrder);
      const std::string daemon = order.substr(order.find(' ') + 1);
      if (!order.starts_with("start ")) daemons.stop_one(daemon);
      if (!order.starts_with("stop ")) daemons.start_one(daemon);
      replace_file(directory / Directory::kDone, "");
    } catch (const Error& error) {
      replace_file(directory / Directory::kFailure, error.what());
    }
  }
}

void be_keeper(const Directory& directory, Options options, pid_t caller) {
  const sigset_t signals = block_signals();
  setsid();
  close_inherited_files({});  // A reader of the caller's output must not wait for the lab to end.
  const Fd lock = directory.lock();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  options.namespaces = options.namespaces && unshare_processes();
  const pid_t init = fork_reporting_to(directory, [&] { be_init(directory, options); });
  replace_file(directory / Directory::kInitPid, std::to_string(init));

  bool was_ready = false;
  bool has_failed = false;
  for (constexpr timespec kPoll{0, 200'000'000}; !has_failed;) {
    if (const int signal = sigtimedwait(&signals, nullptr, &kPoll);
        signal == SIGTERM || signal == SIGINT)
      break;
    const bool caller_is_alive = was_ready || is_alive(caller);
    was_ready = was_ready || file_exists(directory / Directory::kReady);
    if ((!was_ready && !caller_is_alive) || (options.owner != 0 && !is_alive(options.owner))) break;
    for (pid_t child = 0; (child = waitpid(-1, nullptr, WNOHANG)) > 0;)
      has_failed = has_failed || child == init;
  }
  kill_descendants();
  // After a failure the logs are worth more than tidiness.
  if (!has_failed) directory.remove();
}

}  // namespace

pid_t start_keeper(const Directory& directory, const Options& options) {
  const pid_t caller = getpid();
  return fork_reporting_to(directory, [&] { be_keeper(directory, options, caller); });
}

}  // namespace steward::lab
