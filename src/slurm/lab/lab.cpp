#include "slurm/lab/lab.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "core/os/process.h"
#include "core/os/unix_users.h"
#include "slurm/lab/cluster_config.h"
#include "slurm/lab/isolation.h"
#include "slurm/lab/processes.h"
#include "slurm/lab/supervisor.h"
#include "slurm/lab/users.h"

namespace steward::lab {
namespace {

namespace fs = std::filesystem;

constexpr Milliseconds kPollInterval{10};

std::string absolute_if_given(const std::string& path) {
  return path.empty() ? "" : fs::absolute(path).string();
}

template <class IsRunning>
void await_file(const Directory& directory, std::string_view name, const IsRunning& is_running) {
  while (!file_exists(directory / name)) {
    const bool was_running = is_running();
    if (file_exists(directory / Directory::kFailure)) {
      throw Error("{}\nThe logs are in {}", directory.read(Directory::kFailure), directory / "log");
    }
    if (!was_running) throw Error("the lab in {} ended before it was ready", directory.path());
    std::this_thread::sleep_for(kPollInterval);
  }
}

pid_t init_of(const Directory& directory) {
  if (!is_up(directory.path()))
    throw Error("no lab is up in {}; start one with 'steward lab up'", directory.path());
  return std::stoi(directory.read(Directory::kInitPid));
}

void switch_to_lab_user(const std::string& name) {
  const auto user = find_user(name);
  if (user && user->uid == geteuid()) return;
  if (geteuid() != 0 || getppid() != 0)
    throw Error(
        "--user needs a lab with several users, which only root can start, and only with "
        "namespaces");
  if (!user) {
    std::vector<std::string_view> names;
    names.reserve(kUsers.size());
    for (const User& known : kUsers) names.push_back(known.name);
    throw Error("the lab has no user '{}'; it has {}", name, join(names, ", "));
  }
  steward::switch_to_user(*user);
  for (const char* variable : {"USER", "LOGNAME"}) setenv(variable, name.c_str(), 1);
  setenv("HOME", user->home.c_str(), 1);
  checked(chdir(user->home.c_str()), "cannot enter", user->home);
}

[[noreturn]] void execute(const std::string& user, const Strings& command) {
  int status = 125;
  try {
    if (!user.empty()) switch_to_lab_user(user);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execvp(command[0].c_str(), to_argv(command).data());
    status = errno == ENOENT ? 127 : 126;
    checked(-1, "cannot run", command[0]);
  } catch (const Error& error) {
    fmt::print(stderr, "steward: {}\n", error.what());
  }
  _exit(status);
}

}  // namespace

std::string default_directory() {
  return environment_or("STEWARD_LAB", fmt::format("/tmp/steward-lab-{}", geteuid()));
}

bool is_up(const std::string& directory) {
  const Directory lab(directory);
  return lab.exists() && lab.supervisor() != 0;
}

void up(Options options) {
  const Directory directory(options.directory);
  if (is_up(directory.path()))
    throw Error("a lab is up in {} already; 'steward lab down' ends it", directory.path());
  options.config = absolute_if_given(options.config);
  options.slurm_conf = absolute_if_given(options.slurm_conf);
  options.stock_lua = absolute_if_given(options.stock_lua);
  options.backup_config = absolute_if_given(options.backup_config);
  const mode_t own_mask = umask(022);  // The lab's users must be able to read slurm.conf.
  directory.create();
  const pid_t supervisor = start_supervisor(directory, options);
  umask(own_mask);
  try {
    await_file(directory, Directory::kReady,
               [&] { return waitpid(supervisor, nullptr, WNOHANG) == 0; });
  } catch (const Error&) {
    waitpid(supervisor, nullptr, 0);
    throw;
  }
}

int run(const std::string& directory, const std::string& user, const Strings& command) {
  const Directory lab(directory);
  const pid_t init = init_of(lab);
  const std::string variables = lab.read(Directory::kEnvironment);
  const std::vector<std::string_view> lines = split(variables, "\n");
  use_lab_environment({lines.begin(), lines.end()});
  join_namespaces(init);

  const pid_t child = checked(fork(), "cannot enter the lab");
  if (child == 0) execute(user, command);
  return wait_for_foreground_child(child);
}

void control(const std::string& directory, const std::string& verb, const std::string& daemon) {
  const Directory lab(directory);
  const pid_t init = init_of(lab);
  // The lab has one file for the request, so commands take turns.
  const Fd turn = open_file(lab / Directory::kInitPid, O_RDONLY);
  checked(flock(turn.get(), LOCK_EX), "cannot lock", lab / Directory::kInitPid);
  fs::remove(lab / Directory::kDone);
  fs::remove(lab / Directory::kFailure);
  replace_file(lab / Directory::kRequest, verb + ' ' + daemon);
  kill(init, SIGHUP);
  await_file(lab, Directory::kDone, [&] { return lab.supervisor() != 0; });
}

bool down(const std::string& directory) {
  const Directory lab(directory);
  if (!lab.exists()) return false;
  if (const pid_t supervisor = lab.supervisor()) {
    kill(supervisor, SIGTERM);
    while (is_alive(supervisor)) std::this_thread::sleep_for(kPollInterval);
  }
  lab.remove();
  return true;
}

}  // namespace steward::lab
