// The service beside the controller.
#include <malloc.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "build_info.h"
#include "commands/jobinfo/for_stewardd.h"
#include "commands/usage/job_scope.h"
#include "core/base/log.h"
#include "core/config/service_settings.h"
#include "entry/stewardd/budget_scope.h"
#include "server/daemon/daemon.h"
#include "slurm/api/installation.h"

namespace steward::server {
namespace {

/// Unlike the default sink, this does not throw when the log's disk is full.
void to_stderr(log::Level level, const std::string& line) {
  std::fprintf(stderr, "stewardd: %s%s\n", level == log::Level::error ? "error: " : "",
               line.c_str());
}

/// A thread may be stuck on a server that does not answer. Every write is a transaction, so
/// nothing is lost if the process exits without that thread.
void exit_within_deadline() {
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
  mallopt(M_ARENA_MAX, 2);  // Otherwise each thread keeps the memory of its largest answer.

  Daemon daemon(path, budget_scope_in, jobinfo::report_for_mail, jobinfo::write_for_portal,
                commands::read_job_scope);
  for (constexpr timespec kInterval{0, 200'000'000};; daemon.update_role()) {
    const int signal = sigtimedwait(&signals, nullptr, &kInterval);
    if (signal == SIGHUP) daemon.reload();
    if (signal == SIGTERM || signal == SIGINT) break;
  }
  exit_within_deadline();
}

}  // namespace
}  // namespace steward::server

int main(int argc, char** argv) {
  using namespace steward;
  try {
    log::send_to(server::to_stderr);
    std::string config = find_config(slurm::slurm_conf_path());
    CLI::App app("Keeps a Slurm cluster's ledger, usage, metrics and portal. SIGHUP reloads.",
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
