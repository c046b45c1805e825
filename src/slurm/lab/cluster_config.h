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
  first_node
};

/// The lab's configuration files.
struct Site {
  Directory directory;
  Options options;
  std::string user;  ///< Whom the daemons run as.
  std::string host;
  std::vector<unsigned> ports;  ///< In the order of Port.

  /// Picks ports that are free, so call it in the lab's network.
  Site(Directory lab_directory, Options lab_options);

  void write() const;

  unsigned port(Port which) const { return ports[static_cast<size_t>(which)]; }
  unsigned node_port(unsigned number) const {
    return ports[static_cast<size_t>(Port::first_node) + number - 1];
  }
  std::string munge_socket() const { return directory / Directory::kMungeSocket; }

  std::string config() const {
    return options.config.empty() ? directory / "etc/steward.yaml" : options.config;
  }

  /// NAME=value for all that runs in the lab.
  Strings environment() const;
};

}  // namespace steward::lab
