// The service beside the controller.
#include <malloc.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "build_info.h"
#include "core/base/log.h"
#include "core/config/service_settings.h"
#include "core/http/server.h"
#include "entry/stewardd/budget_scope.h"
#include "entry/stewardd/monitoring.h"
#include "server/billing/billing_service.h"
#include "server/billing/commands/commands.h"
#include "slurm/api/installation.h"

namespace steward::server {
namespace {

struct Configuration {
  ServiceSettings service;
  std::optional<billing::Settings> billing;
  std::optional<metrics::Settings> metrics;

  static Configuration read(const std::string& path) {
    ConfigFiles files(path);
    Configuration found{ServiceSettings::read(files), billing::Settings::read(files)};
    // Billing alone may listen for login nodes, and must not show them the cluster unasked.
    if (files.main().has("metrics") || !found.billing)
      found.metrics = metrics::Settings::read(files);
    for (const std::string& warning : files.warnings()) log::info("warning: {}", warning);
    return found;
  }
};

struct Parts {
  std::optional<billing::StaffedOffice> office;
  std::optional<Monitoring> monitoring;
};

/// Unlike the usual sink, it does not throw when the log's disk is full.
void to_stderr(log::Level level, const std::string& line) {
  std::fprintf(stderr, "stewardd: %s%s\n", level == log::Level::error ? "error: " : "",
               line.c_str());
}

void reload(const std::string& path, const ServiceSettings& running, Parts& parts) {
  try {
    Configuration next = Configuration::read(path);
    if (next.service.listen != running.listen || next.service.state != running.state)
      log::error("service.listen and service.state change only with a restart");
    if (next.billing.has_value() != parts.office.has_value() ||
        next.metrics.has_value() != parts.monitoring.has_value())
      throw Error("billing and metrics are switched on and off only with a restart");
    if (parts.office) parts.office->reconfigure(std::move(*next.billing));
    if (parts.monitoring) parts.monitoring->collector.reconfigure(std::move(*next.metrics));
    log::info("reloaded {}", path);
  } catch (const Error& error) {
    log::error("the settings stay as they were: {}", error.what());
  }
}

/// A thread may be stuck on a server that does not answer. Every write is a transaction, so there
/// is nothing to lose by leaving without it.
void leave_soon() {
  start_detached("deadline", size_t{256} << 10, [] {
    std::this_thread::sleep_for(std::chrono::seconds(3));
    log::info("stopped, with a round unfinished");
    _exit(0);
  });
}

void route(http::Server& server, Parts& parts) {
  server.on_signed(billing::Request::kPath, [&](const http::Signed& asked) {
    if (!parts.office) throw Error("stewardd's steward.yaml has no 'billing' section");
    return billing::answer_user(*parts.office, asked.uid, billing::Request::deserialize(asked.text))
        .serialized();
  });
  server.on_get([&](const http::PageRequest& request) {
    if (request.path == "/healthz" && parts.office) {
      const Strings troubles = parts.office->public_troubles();
      if (!troubles.empty()) return http::Page::text(503, join(troubles, "; "));
    }
    if (parts.monitoring) return parts.monitoring->outputs.get(request);
    return request.path == "/healthz"
               ? http::Page::text(200, "ok")
               : http::Page::text(404, "steward.yaml has no 'metrics' section");
  });
}

void serve(const std::string& path) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  mallopt(M_ARENA_MAX, 2);  // Or each thread would keep what its largest answer took.

  const Configuration configuration = Configuration::read(path);
  slurm::client_settings();
  const ServiceSettings& service = configuration.service;
  Parts parts;
  if (configuration.billing)
    parts.office.emplace(service.state, *configuration.billing, budget_scope_in(path));
  http::Server server(service.listen, slurm::munge_socket());
  if (configuration.metrics)
    parts.monitoring.emplace(service.state, *configuration.metrics,
                             parts.office ? &*parts.office : nullptr);
  route(server, parts);
  server.start();
  log::info("listening on {}, with {} in {}", service.listen.text(),
            parts.office ? "the ledger" : "its history", service.state);
  for (int signal = 0; sigwait(&signals, &signal) == 0 && signal == SIGHUP;)
    reload(path, service, parts);
  leave_soon();
}

}  // namespace
}  // namespace steward::server

int main(int argc, char** argv) {
  using namespace steward;
  try {
    log::send_to(server::to_stderr);
    std::string config = find_config(slurm::slurm_conf_path());
    CLI::App app("Keeps a Slurm cluster's ledger, metrics and dashboard. SIGHUP reloads.",
                 "stewardd");
    app.set_version_flag("--version", fmt::format("stewardd {}, built for Slurm {}",
                                                  build_info::kVersion, slurm::built_for().name()));
    app.add_option("--config", config, "The steward.yaml to read")
        ->type_name("FILE")
        ->capture_default_str();
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app.exit(error) == 0 ? 0 : 2;
    }
    server::serve(config);
    log::info("stopped");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "stewardd: %s\n", error.what());
    return 1;
  }
}
