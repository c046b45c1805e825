#include "slurm/lab/cluster_config.h"

#include <arpa/inet.h>
#include <unistd.h>

#include <filesystem>

#include "build_info.h"
#include "core/base/shell_words.h"
#include "core/config/config_files.h"
#include "slurm/api/directories.h"
#include "slurm/api/installation.h"
#include "slurm/lab/broker.h"
#include "slurm/lab/host.h"
#include "slurm/lab/isolation.h"

namespace steward::lab {
namespace {

constexpr std::string_view kSlurmConf = R"(ClusterName={name}
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={port}
SlurmUser={user}
SlurmdUser={user}
{auth}AuthInfo=socket={munge},cred_expire={expiry}
PluginDir={plugins}
JobSubmitPlugins={submit}
StateSaveLocation={lab}/state{suffix}
SlurmctldPidFile={lab}/run/slurmctld{suffix}.pid
SlurmctldLogFile={lab}/log/slurmctld{suffix}.log
SlurmdSpoolDir={lab}/spool/%n
SlurmdPidFile={lab}/run/slurmd-%n.pid
SlurmdLogFile={lab}/log/slurmd-%n.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg={mail}
ReturnToService=2
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=500
SchedulerParameters=batch_sched_delay=0,sched_interval=1,nohold_on_prolog_fail{backfill}
GresTypes=gpu,shard
NodeName=DEFAULT Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=8000
)";

constexpr std::string_view kNode =
    "NodeName={} NodeHostname={} NodeAddr=127.0.0.1 Port={} Gres=gpu:a100:4,shard:8 "
    "Feature=mig=on,mig=off,gsp=on,gsp=off\n";

constexpr std::string_view kPartitions = R"(PartitionName=DEFAULT Nodes={}
PartitionName=normal Default=YES
PartitionName=express MaxTime=60
PartitionName=cpu
PartitionName=gpu
PartitionName=debug DefaultTime=10
PartitionName=interactive
)";

constexpr std::string_view kNodePlugin = R"(PrologFlags=Alloc,DeferBatch
HealthCheckProgram={}/etc/health-check
)";

/// Both controllers use one port, so each must listen on its own address only. A command that
/// reaches the backup before it has taken over sleeps for half of SlurmctldTimeout.
constexpr std::string_view kBackup = R"(SlurmctldHost={}({})
SlurmctldTimeout=20
CommunicationParameters=NoCtldInAddrAny
DebugFlags=NO_CONF_HASH
)";

/// The backup needs its own pid file, because slurmctld kills the process that the file names.
constexpr std::string_view kBackupConf = R"(Include {0}/etc/slurm.conf
SlurmctldPidFile={0}/run/slurmctld-backup.pid
SlurmctldLogFile={0}/log/slurmctld-backup.log
)";

constexpr std::string_view kAccounting = R"(AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort={port}
AccountingStoragePass={munge}
AccountingStorageEnforce=associations,limits,qos
AccountingStorageTRES=gres/gpu
)";

constexpr std::string_view kSlurmdbdConf = R"(DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort={port}
SlurmUser={user}
{auth}AuthInfo=socket={munge}
PluginDir={plugins}
PidFile={lab}/run/slurmdbd.pid
LogFile={lab}/log/slurmdbd.log
ArchiveDir={lab}/state
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort={database_port}
StorageUser=slurm
StoragePass={password}
)";

constexpr std::string_view kDatabaseSetup = R"(CREATE DATABASE IF NOT EXISTS slurm_acct_db;
FLUSH PRIVILEGES;
CREATE USER IF NOT EXISTS slurm@'127.0.0.1' IDENTIFIED BY '{}';
GRANT ALL ON slurm_acct_db.* TO slurm@'127.0.0.1';
)";

constexpr std::string_view kGresConf = R"(AutoDetect=off
Name=gpu Type=a100 File={0}/dev/gpu[0-1] Cores=0-3 Flags=nvidia_gpu_env
Name=gpu Type=a100 File={0}/dev/gpu[2-3] Cores=4-7 Flags=nvidia_gpu_env
Name=shard Count=8
)";

std::vector<unsigned> free_ports(size_t count) {
  std::vector<Fd> held;
  std::vector<unsigned> ports;
  // These ports are below the kernel's ephemeral range. The pid makes each lab start elsewhere.
  for (unsigned port = 10000 + static_cast<unsigned>(getpid()) % 200 * 100; ports.size() < count;
       ++port) {
    if (port == 32768) throw Error("there are no free ports");
    const Fd& probe = held.emplace_back(
        checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "cannot make a socket"));
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(static_cast<uint16_t>(port))};
    if (bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
      ports.push_back(port);
  }
  return ports;
}

/// Slurm sets a job's GPU variables only if the files are devices. Any harmless ones will do.
void make_gpus(const Directory& directory) {
  for (int number = 0;
       const char* device : {"/dev/null", "/dev/zero", "/dev/full", "/dev/urandom"}) {
    std::filesystem::create_symlink(device, directory / fmt::format("dev/gpu{}", number++));
  }
}

std::string plugin_path() {
  return slurm::own_plugin_directory() + ":" + build_info::kSlurmPluginDir;
}

std::string common_settings(const ClusterConfig& cluster, bool is_second) {
  using fmt::arg;
  std::string text = fmt::format(
      kSlurmConf, arg("name", is_second ? "lab2" : "lab"), arg("suffix", is_second ? "-lab2" : ""),
      arg("host", cluster.host),
      arg("port", cluster.port(is_second ? Port::second_controller : Port::controller)),
      arg("submit", cluster.options.stock_lua.empty() ? "steward" : "lua"),
      arg("auth", cluster.options.auth_slurm ? "AuthType=auth/slurm\nCredType=cred/slurm\n" : ""),
      arg("user", cluster.user), arg("munge", cluster.munge_socket()),
      arg("mail", cluster.options.mail ? cluster.directory / "etc/mail-program" : "/bin/true"),
      arg("plugins", plugin_path()), arg("lab", cluster.directory.path()),
      // Without accounting, only the backfill scheduler of Slurm 23.11 starts batch jobs.
      arg("backfill", slurm::built_for().name().starts_with("23.11") ? ",bf_interval=1" : ""),
      // A requeued job waits this long.
      arg("expiry", cluster.options.node_plugin ? 5 : 120));
  if (cluster.options.accounting)
    text += fmt::format(kAccounting, arg("port", cluster.port(Port::slurmdbd)),
                        arg("munge", cluster.munge_socket()));
  return text;
}

/// It has one node, m1, and its own steward.yaml beside its slurm.conf.
void write_second_cluster(const ClusterConfig& cluster) {
  const Directory& lab = cluster.directory;
  make_directory(lab / "etc/lab2");
  make_directory(lab / "state-lab2");
  write_file(lab / "etc/lab2/slurm.conf",
             common_settings(cluster, true) +
                 fmt::format(kNode, "m1", cluster.host, cluster.port(Port::second_node)) +
                 fmt::format(kPartitions, "m1"));
  write_file(lab / "etc/lab2/steward.yaml", "policy:\n  rules: []\n");
  for (const std::string name : {"gres.conf", "cgroup.conf", "slurm.key"})
    std::filesystem::create_symlink("../" + name, lab / ("etc/lab2/" + name));
}

std::string slurm_conf(const ClusterConfig& cluster) {
  std::string text = common_settings(cluster, false);
  for (unsigned number = 1; number <= cluster.options.nodes; ++number)
    text += fmt::format(kNode, fmt::format("n{}", number), cluster.host, cluster.node_port(number));
  text += fmt::format(kPartitions, fmt::format("n[1-{}]", cluster.options.nodes));
  if (cluster.options.backup) text += fmt::format(kBackup, kBackupHost, kBackupAddress);
  if (cluster.options.node_plugin) text += fmt::format(kNodePlugin, cluster.directory.path());
  if (cluster.options.configless) text += "SlurmctldParameters=enable_configless\n";
  if (const std::string& extra = cluster.options.slurm_conf; !extra.empty()) {
    text += TextFile::decode(extra, read_file(extra, size_t{16} << 20)).text + '\n';
  }
  return text;
}

void write_node_plugin(const ClusterConfig& cluster) {
  write_file(
      cluster.directory / "etc/plugstack.conf",
      fmt::format(
          "required {}/spank_steward.so {}state={}\n", slurm::own_plugin_directory(),
          cluster.options.configless ? "" : fmt::format("config={} ", cluster.steward_yaml()),
          cluster.directory / "run/steward"));
  // slurmd gives its HealthCheckProgram no environment.
  write_file(cluster.directory / "etc/health-check",
             fmt::format("#!/bin/sh\nexec env {} {}\n", shell_line(cluster.environment()),
                         shell_line(cluster.as_on_node({"steward-health"}))),
             0755);
}

/// slurmctld gives its MailProg only the job's variables.
void write_mail_program(const ClusterConfig& cluster) {
  write_file(cluster.directory / "etc/mail-program",
             fmt::format("#!/bin/sh\nexec env {} steward-mail \"$@\"\n",
                         shell_line(cluster.environment())),
             0755);
}

void write_accounting(const ClusterConfig& cluster) {
  using fmt::arg;
  const std::string password = random_secret();
  write_file(cluster.directory / "etc/database.sql", fmt::format(kDatabaseSetup, password), 0600);
  write_file(
      cluster.directory / "etc/slurmdbd.conf",
      fmt::format(kSlurmdbdConf, arg("port", cluster.port(Port::slurmdbd)),
                  arg("auth", cluster.options.auth_slurm ? "AuthType=auth/slurm\n" : ""),
                  arg("user", cluster.user), arg("munge", cluster.munge_socket()),
                  arg("plugins", plugin_path()), arg("lab", cluster.directory.path()),
                  arg("database_port", cluster.port(Port::database)), arg("password", password)),
      0600);
}

}  // namespace

ClusterConfig::ClusterConfig(Directory lab_directory, Options lab_options)
    : directory(std::move(lab_directory)),
      options(std::move(lab_options)),
      user(own_user_name()),
      host(short_host_name()),
      ports(free_ports(static_cast<size_t>(Port::first_node) + options.nodes)) {}

void ClusterConfig::write() const {
  write_file(directory / "etc/slurm.conf", slurm_conf(*this));
  write_file(directory / "etc/gres.conf", fmt::format(kGresConf, directory.path()));
  // 22.05 requires a cgroup plugin, but works if no cgroup is mounted.
  write_file(directory / "etc/cgroup.conf", slurm::built_for().is_at_least(24, 5)
                                                ? "CgroupPlugin=disabled\n"
                                                : "CgroupPlugin=cgroup/v1\n");
  if (options.config.empty()) write_file(directory / "etc/steward.yaml", "policy:\n  rules: []\n");
  if (!options.stock_lua.empty())
    std::filesystem::create_symlink(options.stock_lua, directory / "etc/job_submit.lua");
  if (options.backup)
    write_file(directory / "etc/slurm-backup.conf", fmt::format(kBackupConf, directory.path()));
  if (options.accounting) write_accounting(*this);
  if (options.auth_slurm) write_file(directory / "etc/slurm.key", random_secret(), 0600);
  if (options.second_cluster) write_second_cluster(*this);
  if (options.broker) write_broker_files(*this);
  if (options.mail) write_mail_program(*this);
  if (options.node_plugin) write_node_plugin(*this);
  make_gpus(directory);
  write_file(directory / Directory::kEnvironment, join(environment(), "\n"));
}

Strings ClusterConfig::as_on_node(const Strings& command) const {
  if (!options.configless) return command;
  Strings whole{"env", "-u", "SLURM_CONF", "-u", "STEWARD_CONF"};
  whole.insert(whole.end(), command.begin(), command.end());
  return whole;
}

Strings ClusterConfig::environment() const {
  const std::string own_directory = directory_of(own_program_path());
  Strings variables{
      "SLURM_CONF=" + directory / "etc/slurm.conf",
      "STEWARD_CONF=" + steward_yaml(),
      "STEWARD_STATE=" + directory / "run/steward",
      "STEWARD_LAB=" + directory.path(),
      "PATH=" + own_directory + ':' + slurm::program_path(),
      // So that `require "steward"` finds this build's. ";;" stands for Lua's usual directories.
      "LUA_CPATH=" + slurm::own_plugin_directory() + "/?.so;" + environment_or("LUA_CPATH", ";"),
  };
  if (options.postgres)
    variables.push_back(fmt::format(
        "STEWARD_LAB_POSTGRES=postgresql://steward@127.0.0.1:{}/steward", port(Port::postgres)));
  if (options.mail)
    variables.push_back(fmt::format("STEWARD_LAB_SMTP=smtp://127.0.0.1:{}", port(Port::smtp)));
  if (options.broker) {
    variables.push_back(fmt::format("STEWARD_LAB_AMQP=amqp://127.0.0.1:{}/", port(Port::amqp)));
    variables.push_back(
        fmt::format("STEWARD_LAB_MANAGEMENT=http://127.0.0.1:{}/", port(Port::management)));
  }
  return variables;
}

}  // namespace steward::lab
