#include "lab/daemons.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/error.h"
#include "base/process.h"
#include "lab/people.h"

namespace steward::lab {
namespace {

using namespace std::chrono_literals;

constexpr auto kPatience = 120s;

bool is_listening(unsigned port) {
  const Fd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(static_cast<uint16_t>(port)),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return probe.get() >= 0 &&
         connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

std::string output_if_it_works(const Strings& command) {
  try {
    return run_program(command, 20s);
  } catch (const Error&) {
    return "";
  }
}

void sacctmgr(Strings arguments) {
  arguments.insert(arguments.begin(), {"sacctmgr", "--immediate"});
  run_program(arguments, kPatience);
}

void add_accounts(const Site& site) {
  sacctmgr({"add", "cluster", "lab"});
  sacctmgr({"add", "account", std::string(kAccounts)});
  if (geteuid() != 0) {
    sacctmgr({"add", "user", site.user, fmt::format("account={}", kAccounts)});
    return;
  }
  // Without namespaces there are no such users.
  if (!site.options.namespaces) return;
  for (const Person& person : kPeople) {
    if (person.account.empty()) continue;
    sacctmgr({"add", "user", std::string(person.name), fmt::format("account={}", person.account),
              person.is_operator ? "adminlevel=operator" : "adminlevel=none"});
  }
}

}  // namespace

void Daemons::launch(const std::string& name, const Strings& command) {
  running_[name] = spawn(
      command, open_file(site_.folder / ("log/" + name + ".out"), O_WRONLY | O_CREAT | O_APPEND));
}

void Daemons::reap() {
  for (pid_t child = 0; (child = waitpid(-1, nullptr, WNOHANG)) > 0;) {
    const auto found =
        std::ranges::find_if(running_, [&](const auto& entry) { return entry.second == child; });
    if (found == running_.end()) continue;
    ended_.push_back(found->first);
    running_.erase(found);
  }
}

void Daemons::fail(const std::string& name, std::string_view what) const {
  const std::string output = site_.folder.read("log/" + name + ".out");
  std::vector<std::string_view> lines = split(output, "\n");
  if (lines.size() > 8) lines.erase(lines.begin(), lines.end() - 8);
  throw Error("{} {}. Its last words:\n  {}", name, what, join(lines, "\n  "));
}

void Daemons::await(const std::string& name, const std::function<bool()>& is_ready) {
  for (const auto deadline = Clock::now() + kPatience; !is_ready();
       std::this_thread::sleep_for(20ms)) {
    reap();
    if (!ended_.empty()) fail(ended_.front(), "ended");
    if (Clock::now() > deadline) fail(name, "did not become ready");
  }
}

void Daemons::start() {
  const Folder& lab = site_.folder;
  launch("munged", {"munged", "--foreground", "--force", "--socket=" + site_.munge_socket(),
                    "--key-file=" + lab / "etc/munge.key", "--pid-file=" + lab / "run/munged.pid",
                    "--seed-file=" + lab / "run/munged.seed"});
  await("munged",
        [&] { return file_exists(lab / "run/munged.pid") && file_exists(site_.munge_socket()); });
  if (site_.options.accounting) start_accounting();
  start_controller();
  // In the second in which its partitions changed, the controller may ask a job to try again.
  const auto settled =
      std::chrono::ceil<std::chrono::seconds>(std::chrono::system_clock::now()) + 150ms;
  start_nodes();
  std::this_thread::sleep_until(settled);
}

void Daemons::start_accounting() {
  const Folder& lab = site_.folder;
  const Strings common{
      "--no-defaults",        "--datadir=" + lab / "database", "--tmpdir=" + lab / "run",
      "--user=" + site_.user, "--innodb-log-file-size=16M",    "--innodb-flush-log-at-trx-commit=0",
      "--debug-no-sync"};
  const auto with_common = [&](const std::string& program, const Strings& own) {
    Strings command{program};
    command.insert(command.end(), common.begin(), common.end());
    command.insert(command.end(), own.begin(), own.end());
    return command;
  };
  run_program(with_common("mariadb-install-db", {"--skip-test-db", "--skip-name-resolve"}),
              kPatience);
  launch("mariadbd",
         with_common("mariadbd",
                     {"--bind-address=127.0.0.1", fmt::format("--port={}", site_.database_port()),
                      "--skip-name-resolve", "--socket=" + lab / "run/mariadb.socket",
                      "--init-file=" + lab / "etc/database.sql"}));
  await("mariadbd", [&] {
    return lab.read("log/mariadbd.out").find("ready for connections") != std::string::npos;
  });
  launch("slurmdbd", {"slurmdbd", "-D"});
  await("slurmdbd", [&] { return is_listening(site_.slurmdbd_port()); });
  add_accounts(site_);
}

void Daemons::start_controller() {
  launch("slurmctld", {"slurmctld", "-D"});
  // Slurm's commands would sleep a whole second on finding the port closed.
  await("slurmctld", [&] {
    return is_listening(site_.controller_port()) &&
           !output_if_it_works({"scontrol", "ping"}).empty();
  });
}

void Daemons::start_nodes() {
  for (unsigned number = 1; number <= site_.options.nodes; ++number) {
    launch(fmt::format("slurmd-n{}", number), {"slurmd", "-D", "-N", fmt::format("n{}", number)});
  }
  await("slurmd-n1", [&] {
    const std::string states =
        output_if_it_works({"sinfo", "--noheader", "--Node", "--partition=normal", "--format=%t"});
    return std::cmp_equal(std::ranges::count(split(states, "\n"), "idle"), site_.options.nodes);
  });
}

void Daemons::restart_controller() {
  ended_.clear();
  if (const auto controller = running_.find("slurmctld"); controller != running_.end()) {
    kill(controller->second, SIGTERM);
    waitpid(controller->second, nullptr, 0);
  }
  start_controller();
}

}  // namespace steward::lab
