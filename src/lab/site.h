#pragma once

#include "lab/folder.h"
#include "lab/lab.h"

namespace steward::lab {

/// The lab's configuration files.
struct Site {
  Folder folder;
  Options options;
  std::string user;  ///< Whom the daemons run as.
  std::string host;
  std::vector<unsigned> ports;  ///< slurmctld's, slurmdbd's, MariaDB's, and one for each node.

  /// Picks ports that are free, so call it in the lab's network.
  Site(Folder lab_folder, Options lab_options);

  void write() const;

  unsigned controller_port() const { return ports[0]; }
  unsigned slurmdbd_port() const { return ports[1]; }
  unsigned database_port() const { return ports[2]; }
  unsigned node_port(unsigned number) const { return ports[2 + number]; }
  std::string munge_socket() const { return folder / Folder::kMungeSocket; }

  std::string config() const {
    return options.config.empty() ? folder / "etc/steward.yaml" : options.config;
  }

  /// NAME=value for all that runs in the lab.
  Strings environment() const;
};

/// Also drops each variable that would lead a command to another cluster or another job.
void adopt_environment(const Strings& variables);

}  // namespace steward::lab
