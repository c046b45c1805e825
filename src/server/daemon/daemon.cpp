#include "server/daemon/daemon.h"

#include <unistd.h>

#include <future>

#include "core/http/certificate.h"
#include "server/daemon/loaded_copy.h"
#include "server/daemon/move_data.h"
#include "slurm/api/installation.h"
#include "slurm/auth/authenticator.h"

namespace steward::server {
namespace {

constexpr const char* kLeaseLost =
    "this stewardd has lost its database session, and no longer leads";

void load_certificate(const ServiceSettings& service) {
  if (service.tls) http::use_certificate(service.tls->certificate, service.tls->key);
}

}  // namespace

Daemon::Daemon(std::string config_path,
               billing::BudgetScope (*budget_scope_in)(const std::string& path),
               notify::JobReporter job_reporter, portal::JobWriter job_writer,
               usage::ScopeReader read_scope)
    : config_path_(std::move(config_path)),
      read_scope_(std::move(read_scope)),
      configuration_(Configuration::read(config_path_, read_scope_)),
      helpers_{.job_reporter = std::move(job_reporter), .job_writer = std::move(job_writer)},
      storage_for_rejections_(configuration_.service.state, configuration_.service.database,
                              slurm::live_client().settings().cluster) {
  load_certificate(configuration_.service);
  rejections_.set_log(configuration_.decision_log);
  if (configuration_.billing) helpers_.budget_scope = budget_scope_in(config_path_);
  if (const auto& database = configuration_.service.database) {
    read_password(database->password_file);  // Waiting would not repair this file.
    require_all_data_moved(storage_for_rejections_);
    stand_by();
  } else {
    lead();
  }
  save_loaded_copy(configuration_.service.state, configuration_.text);
  log_reader_.emplace("decision-log", [this] {
    return rejections_.read_log(Milliseconds(50)) ? Milliseconds(5000) : Milliseconds(10);
  });
}

http::Server::Options Daemon::http_options() const {
  return {configuration_.service.listen, configuration_.service.tls.has_value(),
          slurm::authenticator(),
          [lease = lease_] { return lease && lease->is_lost() ? kLeaseLost : ""; }};
}

void Daemon::lead() {
  service_.emplace(configuration_, helpers_, http_options(), lease_, rejections_,
                   [this] { standby_.reset(); });
}

void Daemon::stand_by() {
  // A thread may be stuck on a slurmdbd that does not answer. Every write is a transaction, so the
  // process can end at any time, and systemd then starts it again.
  auto stopping = std::async(std::launch::async, [this] {
    service_.reset();
    lease_.reset();
  });
  if (stopping.wait_for(std::chrono::seconds(30)) == std::future_status::timeout) {
    log::error("a task does not stop, so stewardd exits");
    _exit(1);
  }
  standby_.emplace(configuration_.service.database.value(), slurm::cluster_name(), http_options(),
                   configuration_.notify.value_or(notify::Settings()));
}

void Daemon::update_role() {
  if (standby_) lease_ = standby_->lease();
  if (!lease_) return;
  try {
    if (!service_) lead();
  } catch (const Error& error) {
    if (lease_->is_still_held()) throw;
    log::error("{}", error.what());
  }
  if (!lease_->is_lost()) return;
  log::error("{}", kLeaseLost);
  stand_by();
}

void Daemon::reload() {
  try {
    Configuration next = configuration_.reloaded_as(Configuration::read(config_path_, read_scope_));
    load_certificate(next.service);
    if (service_) service_->reconfigure(next);
    if (standby_) standby_->reconfigure(next.notify.value_or(notify::Settings()));
    rejections_.set_log(next.decision_log);
    configuration_ = std::move(next);
    save_loaded_copy(configuration_.service.state, configuration_.text);
    if (service_) service_->set_reload_error("");
    log::info("reloaded {}", config_path_);
  } catch (const Error& error) {
    const std::string problem = fmt::format("the settings stay as they were: {}", error.what());
    log::error("{}", problem);
    if (service_) service_->set_reload_error(problem);
  }
}

}  // namespace steward::server
