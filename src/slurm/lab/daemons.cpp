#include "slurm/lab/daemons.h"

#include <unistd.h>

#include "core/base/error.h"
#include "core/os/process.h"
#include "slurm/lab/broker.h"
#include "slurm/lab/host.h"
#include "slurm/lab/isolation.h"
#include "slurm/lab/users.h"

namespace steward::lab {
namespace {

using namespace std::chrono_literals;

constexpr auto kPatience = 120s;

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

void Daemons::start() {
  start_munged("munged");
  if (site_.options.broker) {
    launch("epmd", name_server_command(site_));
    add("rabbitmq", {broker_command(site_), [this] {
                       return is_listening(site_.port(Port::management)) &&
                              is_listening(site_.port(Port::amqp));
                     }});
  }
  if (site_.options.accounting) start_accounting();
  // Slurm's commands would sleep a whole second on finding the port closed.
  add("slurmctld", {{"slurmctld", "-D"}, [this] {
                      return is_listening(site_.port(Port::controller)) &&
                             !output_if_it_works({"scontrol", "ping"}).empty();
                    }});
  start_one("slurmctld");
  if (site_.options.backup) add_backup();
  start_nodes();
  if (site_.options.backup) start_one("slurmctld-backup");
  if (site_.options.broker) start_one("rabbitmq");
}

void Daemons::start_accounting() {
  const Directory& lab = site_.directory;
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
  add("mariadbd",
      {with_common("mariadbd", {"--bind-address=127.0.0.1",
                                fmt::format("--port={}", site_.port(Port::database)),
                                "--skip-name-resolve", "--socket=" + lab / "run/mariadb.socket",
                                "--init-file=" + lab / "etc/database.sql"}),
       [&lab] {
         const std::string log = lab.read("log/mariadbd.out");
         const size_t ready = log.rfind("ready for connections");
         return ready != std::string::npos &&
                log.find("Shutdown complete", ready) == std::string::npos;
       }});
  start_one("mariadbd");
  add("slurmdbd",
      {{"slurmdbd", "-D"}, [this] { return is_listening(site_.port(Port::slurmdbd)); }});
  start_one("slurmdbd");
  add_accounts(site_);
}

void Daemons::start_nodes() {
  for (unsigned number = 1; number <= site_.options.nodes; ++number) {
    add(fmt::format("slurmd-n{}", number),
        {{"slurmd", "-D", "-N", fmt::format("n{}", number)},
         [this, number] { return is_listening(site_.node_port(number)); }});
  }
  await("slurmd-n1", [&] {
    const std::string states =
        output_if_it_works({"sinfo", "--noheader", "--Node", "--partition=normal", "--format=%t"});
    return std::cmp_equal(std::ranges::count(split(states, "\n"), "idle"), site_.options.nodes);
  });
}

void Daemons::add_backup() {
  const std::string& own = site_.options.backup_config;
  const auto answers = [] {
    return output_if_it_works({"scontrol", "ping"}).find(fmt::format("at {} is UP", kBackupHost)) !=
           std::string::npos;
  };
  add("slurmctld-backup",
      {{"env", "SLURM_CONF=" + site_.directory / "etc/slurm-backup.conf",
        "STEWARD_CONF=" + (own.empty() ? site_.config() : own), "slurmctld", "-D"},
       answers,
       /*is_on_backup_host=*/true});
}

void Daemons::launch_from(const std::string& name, const Recipe& recipe) {
  if (recipe.is_on_backup_host) {
    on_backup_host([&] { launch(name, recipe.command); });
  } else {
    launch(name, recipe.command);
  }
}

/// Launches it, and does not wait.
void Daemons::add(const std::string& name, Recipe recipe) {
  launch_from(name, recipe);
  recipes_[name] = std::move(recipe);
}

const Daemons::Recipe& Daemons::recipe_of(const std::string& name) const {
  if (const auto found = recipes_.find(name); found != recipes_.end()) return found->second;
  Strings names;
  for (const auto& [known, recipe] : recipes_) names.push_back(known);
  throw Error("this lab has no daemon {}; it has {}", excerpt(name), join(names, ", "));
}

void Daemons::stop_one(const std::string& name) {
  recipe_of(name);
  stop(name);
}

void Daemons::start_one(const std::string& name) {
  const Recipe& recipe = recipe_of(name);
  if (!is_running(name)) {
    stop(name);
    launch_from(name, recipe);
  }
  await(name, recipe.is_ready);
}

}  // namespace steward::lab
