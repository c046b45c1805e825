#include "slurm/lab/broker.h"

#include "core/base/error.h"

namespace steward::lab {
namespace {

constexpr std::string_view kSettings = R"(listeners.tcp.1 = 127.0.0.1:{}
management.tcp.ip = 127.0.0.1
management.tcp.port = {}
distribution.listener.interface = 127.0.0.1
)";

/// Debian's command in the PATH requires root and the system's directories.
std::string server_program() {
  const std::string debian_path = "/usr/lib/rabbitmq/bin/rabbitmq-server";
  return file_exists(debian_path) ? debian_path : "rabbitmq-server";
}

}  // namespace

void write_broker_files(const ClusterConfig& cluster) {
  make_directory(cluster.directory / "broker", 0700);
  make_directory(cluster.directory / "etc/rabbitmq.d");
  write_file(cluster.directory / "etc/rabbitmq.d/10-lab.conf",
             fmt::format(kSettings, cluster.port(Port::amqp), cluster.port(Port::management)));
  write_file(cluster.directory / "broker/plugins", "[rabbitmq_management].\n");
}

Strings name_server_command(const ClusterConfig& cluster) {
  return {"epmd", "-address", "127.0.0.1", "-port",
          std::to_string(cluster.port(Port::erlang_names))};
}

Strings broker_command(const ClusterConfig& cluster) {
  const std::string home = cluster.directory / "broker";
  return {"env", "HOME=" + home, "LANG=C.UTF-8", "ERL_EPMD_ADDRESS=127.0.0.1",
          fmt::format("ERL_EPMD_PORT={}", cluster.port(Port::erlang_names)),
          fmt::format("RABBITMQ_DIST_PORT={}", cluster.port(Port::erlang)),
          "RABBITMQ_NODENAME=rabbit@localhost", "RABBITMQ_CONF_ENV_FILE=" + home + "/none",
          "RABBITMQ_CONFIG_FILE=" + home + "/none.conf",
          "RABBITMQ_ADVANCED_CONFIG_FILE=" + home + "/none.config",
          "RABBITMQ_CONFIG_FILES=" + cluster.directory / "etc/rabbitmq.d",
          "RABBITMQ_ENABLED_PLUGINS_FILE=" + home + "/plugins", "RABBITMQ_MNESIA_BASE=" + home,
          "RABBITMQ_LOG_BASE=" + cluster.directory / "log",
          // Erlang would spin while it waits, which starves the other daemons on a small machine.
          "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+sbwt none +sbwtdcpu none +sbwtdio none",
          server_program()};
}

}  // namespace steward::lab
