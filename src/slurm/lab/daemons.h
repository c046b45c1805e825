#pragma once

#include "slurm/lab/child_processes.h"
#include "slurm/lab/cluster_config.h"

namespace steward::lab {

/// The lab's daemons, as children of this process.
class Daemons : private ChildProcesses {
 public:
  explicit Daemons(const ClusterConfig& cluster)
      : ChildProcesses(cluster.directory), cluster_(cluster) {}

  /// Starts the daemons in the order of their dependencies. Throws if any exits.
  void start();
  void stop_one(const std::string& name);
  void start_one(const std::string& name);
  using ChildProcesses::reap;

 private:
  struct Daemon {
    Strings command;
    std::function<bool()> is_ready;
    bool is_on_backup_host = false;
    int stop_signal = SIGTERM;
  };
  void add(const std::string& name, Daemon daemon);
  const Daemon& find(const std::string& name) const;
  void start_accounting();
  void start_nodes();
  void start_second_cluster();
  void start_postgres();
  void add_backup();
  void launch_daemon(const std::string& name, const Daemon& daemon);

  const ClusterConfig& cluster_;
  std::map<std::string, Daemon> daemons_;
};

}  // namespace steward::lab
