#pragma once

#include "core/http/server.h"
#include "core/os/worker.h"
#include "server/billing/billing_service.h"
#include "server/daemon/configuration.h"
#include "server/decisions/rejection_index.h"
#include "server/fleet/fleet_service.h"
#include "server/metrics/collector.h"
#include "server/notify/service/notifier.h"
#include "server/portal/portal.h"
#include "server/usage/usage_service.h"

namespace steward::server {

/// What stewardd needs from the directories that `server` may not include.
struct Helpers {
  billing::BudgetScope budget_scope;
  notify::JobReporter job_reporter;
  portal::JobWriter job_writer;
};

/// What the leading stewardd runs: the feed, the features that steward.yaml switches on, and the
/// HTTP routes.
class Service {
 public:
  /// Starts everything. Throws if the ledger or the port is in use. `lease` is null with SQLite.
  Service(const Configuration& configuration, const Helpers& helpers,
          const http::Server::Options& http, std::shared_ptr<Lease> lease,
          decisions::RejectionIndex& rejections, const std::function<void()>& free_port);
  ~Service();
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  /// Takes a result of Configuration::reloaded_as().
  void reconfigure(const Configuration& next);
  /// For the administrators' notices. Empty after a reload that worked.
  void set_reload_error(const std::string& error) {
    const std::lock_guard lock(mutex_);
    reload_error_ = error;
  }

 private:
  void add_consumer(const std::string& name);
  billing::Ledger& outbox();
  void add_usage(usage::Settings settings, slurm::Client& slurm);
  void add_portal(const Configuration& configuration, portal::Features features,
                  slurm::Client& slurm);
  void add_pages(const Configuration& configuration, const http::Server::Options& http);
  void add_notifier(const Configuration& configuration, notify::JobReporter reporter,
                    slurm::Client& slurm);
  std::map<std::string, std::string> all_problems() const;
  Strings public_problems() const;

  Storage storage_;
  std::optional<feed::Feed> feed_;
  feed::Problems problems_;  ///< These make /healthz fail.
  std::optional<billing::BillingService> billing_;
  std::optional<billing::Ledger> outbox_;  ///< Only without billing.
  mutable std::mutex mutex_;               ///< For the next two.
  std::string reload_error_;
  Configuration::Handlers handlers_;
  std::list<feed::FinishedJobs> consumers_;
  std::optional<usage::UsageService> usage_;
  std::optional<fleet::FleetService> fleet_;
  std::optional<portal::Portal> portal_;
  std::optional<metrics::Collector> collector_;
  std::optional<notify::Notifier> notifier_;
  std::list<http::Server> servers_;  ///< The service's own port comes first.
};

}  // namespace steward::server
