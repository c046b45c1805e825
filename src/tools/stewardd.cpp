// The service beside the controller.
#include <malloc.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "base/log.h"
#include "billing/commands.h"
#include "billing/staffed_office.h"
#include "service/server.h"
#include "slurm/installation.h"

namespace steward::tools {
namespace {

struct Configuration {
  service::Settings service;
  billing::Settings billing;

  static Configuration read(const std::string& path) {
    ConfigFiles files(path);
    service::Settings service = service::Settings::read(files);
    auto billing = billing::Settings::read(files);
    if (!billing) throw Error("{} has no 'billing' section, so there is nothing to do", path);
    for (const std::string& warning : files.warnings()) log::info("warning: {}", warning);
    return {std::move(service), std::move(*billing)};
  }
};

/// Unlike the usual sink, it does not throw when the log's disk is full.
void to_stderr(log::Level level, const std::string& line) {
  std::fprintf(stderr, "stewardd: %s%s\n", level == log::Level::error ? "error: " : "",
               line.c_str());
}

void reload(const std::string& path, const service::Settings& running,
            billing::StaffedOffice& office) {
  try {
    Configuration next = Configuration::read(path);
    if (next.service.listen != running.listen || next.service.state != running.state)
      log::error("service.listen and service.state change only with a restart");
    office.reconfigure(std::move(next.billing));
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

void serve(const std::string& path) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  mallopt(M_ARENA_MAX, 2);  // Or each thread would keep what its largest answer took.

  const Configuration configuration = Configuration::read(path);
  slurm::client_settings();
  billing::StaffedOffice office(configuration.service.state, configuration.billing);
  service::Server server(configuration.service.listen, slurm::munge_socket());
  server.on_signed(billing::Request::kPath, [&](const service::Signed& asked) {
    return billing::answer_user(office, asked.uid, billing::Request::deserialize(asked.text))
        .serialized();
  });
  server.start();
  log::info("listening on {}, with the ledger in {}", configuration.service.listen.text(),
            office.folder());
  for (int signal = 0; sigwait(&signals, &signal) == 0 && signal == SIGHUP;)
    reload(path, configuration.service, office);
  leave_soon();
}

}  // namespace
}  // namespace steward::tools

int main(int argc, char** argv) {
  using namespace steward;
  try {
    log::send_to(tools::to_stderr);
    std::string config = find_config(slurm::slurm_conf_path());
    CLI::App app("Keeps the ledger of a Slurm cluster and sends its job reports. SIGHUP reloads.",
                 "stewardd");
    app.set_version_flag("--version", fmt::format("stewardd {}, built for Slurm {}",
                                                  STEWARD_VERSION, slurm::built_for().name()));
    app.add_option("--config", config, "The steward.yaml to read")
        ->type_name("FILE")
        ->capture_default_str();
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app.exit(error) == 0 ? 0 : 2;
    }
    tools::serve(config);
    log::info("stopped");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "stewardd: %s\n", error.what());
    return 1;
  }
}
