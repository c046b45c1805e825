#include "slurm/lab/daemons.h"

#include <unistd.h>

#include "core/base/error.h"
#include "core/os/process.h"
#include "slurm/lab/broker.h"
#include "slurm/lab/host.h"
#include "slurm/lab/isolation.h"
#include "slurm/lab/postgres_server.h"
#include "slurm/lab/users.h"

namespace steward::lab {
namespace {

using namespace std::chrono_literals;

constexpr auto kSetupTimeout = 120s;

std::string output_or_empty(const Strings& command) {
  try {
    return run_program(command, 20s);
  } catch (const Error&) {
    return "";
  }
}

void sacctmgr(Strings arguments) {
  arguments.insert(arguments.begin(), {"sacctmgr", "--immediate"});
  run_program(arguments, kSetupTimeout);
}

void add_accounts(const ClusterConfig& cluster) {
  sacctmgr({"add", "cluster", "lab"});
  if (cluster.options.second_cluster) sacctmgr({"add", "cluster", "lab2"});
  sacctmgr({"add", "account", std::string(kAccounts)});
  if (geteuid() != 0) {
    sacctmgr({"add", "user", cluster.user, fmt::format("account={}", kAccounts)});
    return;
  }
  // Without namespaces there are no such users.
  if (!cluster.options.namespaces) return;
  for (const User& user : kUsers) {
    if (user.account.empty()) continue;
    sacctmgr({"add", "user", std::string(user.name), fmt::format("account={}", user.account),
              user.is_operator ? "adminlevel=operator" : "adminlevel=none"});
  }
}

}  // namespace

void Daemons::start() {
  if (!cluster_.options.auth_slurm) start_munged("munged");
  if (cluster_.options.postgres) start_postgres();
  if (cluster_.options.broker) {
    launch("epmd", name_server_command(cluster_));
    add("rabbitmq", {broker_command(cluster_), [this] {
                       return is_listening(cluster_.port(Port::management)) &&
                              is_listening(cluster_.port(Port::amqp));
                     }});
  }
  if (cluster_.options.mail) {
    const unsigned port = cluster_.port(Port::smtp);
    add("smtp", {{"aiosmtpd", "--nosetuid", "--listen", fmt::format("127.0.0.1:{}", port),
                  "--class", "aiosmtpd.handlers.Mailbox", cluster_.directory / "mail"},
                 [port] { return is_listening(port); }});
  }
  if (cluster_.options.accounting) start_accounting();
  // Slurm's commands would sleep for a second if the port were still closed.
  add("slurmctld", {{"slurmctld", "-D"}, [this] {
                      return is_listening(cluster_.port(Port::controller)) &&
                             !output_or_empty({"scontrol", "ping"}).empty();
                    }});
  start_one("slurmctld");
  if (cluster_.options.backup) add_backup();
  start_nodes();
  if (cluster_.options.second_cluster) start_second_cluster();
  if (cluster_.options.backup) start_one("slurmctld-backup");
  if (cluster_.options.broker) start_one("rabbitmq");
  if (cluster_.options.mail) start_one("smtp");
}

void Daemons::start_accounting() {
  const Directory& lab = cluster_.directory;
  const Strings common{"--no-defaults",
                       "--datadir=" + lab / "database",
                       "--tmpdir=" + lab / "run",
                       "--user=" + cluster_.user,
                       "--innodb-log-file-size=16M",
                       "--innodb-flush-log-at-trx-commit=0",
                       "--debug-no-sync"};
  const auto with_common = [&](const std::string& program, const Strings& own) {
    Strings command{program};
    command.insert(command.end(), common.begin(), common.end());
    command.insert(command.end(), own.begin(), own.end());
    return command;
  };
  run_program(with_common("mariadb-install-db", {"--skip-test-db", "--skip-name-resolve"}),
              kSetupTimeout);
  add("mariadbd",
      {with_common("mariadbd", {"--bind-address=127.0.0.1",
                                fmt::format("--port={}", cluster_.port(Port::database)),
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
      {{"slurmdbd", "-D"}, [this] { return is_listening(cluster_.port(Port::slurmdbd)); }});
  start_one("slurmdbd");
  add_accounts(cluster_);
}

void Daemons::start_nodes() {
  for (unsigned number = 1; number <= cluster_.options.nodes; ++number) {
    Strings command{"slurmd", "-D", "-N", fmt::format("n{}", number)};
    if (cluster_.options.configless)
      command.push_back(fmt::format("--conf-server=127.0.0.1:{}", cluster_.port(Port::controller)));
    add(fmt::format("slurmd-n{}", number), {cluster_.as_on_node(command), [this, number] {
                                              return is_listening(cluster_.node_port(number));
                                            }});
  }
  await("slurmd-n1", [&] {
    const std::string states =
        output_or_empty({"sinfo", "--noheader", "--Node", "--partition=normal", "--format=%t"});
    return std::cmp_equal(std::ranges::count(split(states, "\n"), "idle"), cluster_.options.nodes);
  });
}

void Daemons::start_second_cluster() {
  const std::string conf = "SLURM_CONF=" + cluster_.directory / "etc/lab2/slurm.conf";
  const std::string config = "STEWARD_CONF=" + cluster_.directory / "etc/lab2/steward.yaml";
  add("slurmctld-lab2", {{"env", conf, config, "slurmctld", "-D"},
                         [this] { return is_listening(cluster_.port(Port::second_controller)); }});
  start_one("slurmctld-lab2");
  add("slurmd-m1", {{"env", conf, config, "slurmd", "-D", "-N", "m1"}, [conf] {
                      return output_or_empty({"env", conf, "sinfo", "--noheader",
                                              "--partition=normal", "--format=%t"}) == "idle\n";
                    }});
  start_one("slurmd-m1");
}

void Daemons::start_postgres() {
  const std::string password = random_secret();
  write_file(cluster_.directory / "etc/postgres.password", password + '\n', 0600);
  const PostgresServer server(cluster_.directory / "postgres", password);
  const unsigned port = cluster_.port(Port::postgres);
  // At SIGTERM, PostgreSQL would wait for its clients to leave.
  add("postgres", {.command = server.command(port),
                   .is_ready = [server, port] { return is_listening(port) && server.is_ready(); },
                   .stop_signal = SIGINT});
  start_one("postgres");
}

void Daemons::add_backup() {
  const std::string& own = cluster_.options.backup_config;
  const auto is_responding = [] {
    return output_or_empty({"scontrol", "ping"}).find(fmt::format("at {} is UP", kBackupHost)) !=
           std::string::npos;
  };
  add("slurmctld-backup",
      {{"env", "SLURM_CONF=" + cluster_.directory / "etc/slurm-backup.conf",
        "STEWARD_CONF=" + (own.empty() ? cluster_.steward_yaml() : own), "slurmctld", "-D"},
       is_responding,
       /*is_on_backup_host=*/true});
}

void Daemons::launch_daemon(const std::string& name, const Daemon& daemon) {
  if (daemon.is_on_backup_host) {
    on_backup_host([&] { launch(name, daemon.command); });
  } else {
    launch(name, daemon.command);
  }
}

/// Launches the daemon without waiting for it.
void Daemons::add(const std::string& name, Daemon daemon) {
  launch_daemon(name, daemon);
  daemons_[name] = std::move(daemon);
}

const Daemons::Daemon& Daemons::find(const std::string& name) const {
  if (const auto found = daemons_.find(name); found != daemons_.end()) return found->second;
  Strings names;
  for (const auto& [known, daemon] : daemons_) names.push_back(known);
  throw Error("this lab has no daemon {}; it has {}", excerpt(name), join(names, ", "));
}

void Daemons::stop_one(const std::string& name) { stop(name, find(name).stop_signal); }

void Daemons::start_one(const std::string& name) {
  const Daemon& daemon = find(name);
  if (!is_running(name)) {
    stop(name);
    launch_daemon(name, daemon);
  }
  await(name, daemon.is_ready);
}

}  // namespace steward::lab
