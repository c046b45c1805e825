#include "slurm/lab/broker.h"

#include "core/base/error.h"

namespace steward::lab {
namespace {

constexpr std::string_view kSettings = R"(listeners.tcp.1 = 127.0.0.1:{}
management.tcp.ip = 127.0.0.1
management.tcp.port = {}
distribution.listener.interface = 127.0.0.1
)";

/// Debian's command in the PATH insists on root and on the system's own directories.
std::string server_program() {
  const std::string debians = "/usr/lib/rabbitmq/bin/rabbitmq-server";
  return file_exists(debians) ? debians : "rabbitmq-server";
}

}  // namespace

void write_broker_files(const Site& site) {
  make_directory(site.directory / "broker", 0700);
  make_directory(site.directory / "etc/rabbitmq.d");
  write_file(site.directory / "etc/rabbitmq.d/10-lab.conf",
             fmt::format(kSettings, site.port(Port::amqp), site.port(Port::management)));
  write_file(site.directory / "broker/plugins", "[rabbitmq_management].\n");
}

Strings name_server_command(const Site& site) {
  return {"epmd", "-address", "127.0.0.1", "-port", std::to_string(site.port(Port::erlang_names))};
}

Strings broker_command(const Site& site) {
  const std::string home = site.directory / "broker";
  return {"env", "HOME=" + home, "LANG=C.UTF-8", "ERL_EPMD_ADDRESS=127.0.0.1",
          fmt::format("ERL_EPMD_PORT={}", site.port(Port::erlang_names)),
          fmt::format("RABBITMQ_DIST_PORT={}", site.port(Port::erlang)),
          "RABBITMQ_NODENAME=rabbit@localhost", "RABBITMQ_CONF_ENV_FILE=" + home + "/none",
          "RABBITMQ_CONFIG_FILE=" + home + "/none.conf",
          "RABBITMQ_ADVANCED_CONFIG_FILE=" + home + "/none.config",
          "RABBITMQ_CONFIG_FILES=" + site.directory / "etc/rabbitmq.d",
          "RABBITMQ_ENABLED_PLUGINS_FILE=" + home + "/plugins", "RABBITMQ_MNESIA_BASE=" + home,
          "RABBITMQ_LOG_BASE=" + site.directory / "log",
          // Erlang would spin while it waits, which starves the other daemons on a small machine.
          "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+sbwt none +sbwtdcpu none +sbwtdio none",
          server_program()};
}

}  // namespace steward::lab
