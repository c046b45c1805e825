#pragma once

#include "slurm/lab/cluster_config.h"

// RabbitMQ in a lab: on the loopback address only, with its management plugin and the user guest.
namespace steward::lab {

void write_broker_files(const ClusterConfig& cluster);

/// Erlang's name server, which the broker would otherwise start on every address.
Strings name_server_command(const ClusterConfig& cluster);
Strings broker_command(const ClusterConfig& cluster);

}  // namespace steward::lab
