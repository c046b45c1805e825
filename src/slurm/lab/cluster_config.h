#pragma once

#include "slurm/lab/directory.h"
#include "slurm/lab/lab.h"

namespace steward::lab {

enum class Port : uint8_t {
  controller,
  slurmdbd,
  database,
  amqp,
  management,
  erlang,
  erlang_names,
  postgres,
  smtp,
  second_controller,
  second_node,
  first_node
};

/// The lab's configuration files.
struct ClusterConfig {
  Directory directory;
  Options options;
  std::string user;  ///< The user that runs the daemons.
  std::string host;
  std::vector<unsigned> ports;  ///< In the order of Port.

  /// Picks ports that are free, so call it in the lab's network.
  ClusterConfig(Directory lab_directory, Options lab_options);

  void write() const;

  unsigned port(Port which) const { return ports[static_cast<size_t>(which)]; }
  unsigned node_port(unsigned number) const {
    return ports[static_cast<size_t>(Port::first_node) + number - 1];
  }
  std::string munge_socket() const { return directory / Directory::kMungeSocket; }

  std::string steward_yaml() const {
    return options.config.empty() ? directory / "etc/steward.yaml" : options.config;
  }

  /// Removes from a command's environment what a configless node would not have.
  Strings as_on_node(const Strings& command) const;

  /// The variables of every process in the lab, as `NAME=value`.
  Strings environment() const;
};

}  // namespace steward::lab
