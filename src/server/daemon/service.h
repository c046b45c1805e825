#pragma once

#include "core/http/server.h"
#include "core/os/worker.h"
#include "server/billing/billing_service.h"
#include "server/daemon/configuration.h"
#include "server/decisions/rejection_index.h"
#include "server/metrics/collector.h"
#include "server/portal/outputs.h"

namespace steward::server {

/// What the leading stewardd runs: the feed, the features that steward.yaml switches on, and the
/// HTTP routes.
class Service {
 public:
  /// Starts everything. Throws if the ledger or the port is in use. `lease` is null with SQLite.
  Service(const Configuration& configuration, billing::BudgetScope budget_scope,
          http::Server::Options http, std::shared_ptr<Lease> lease,
          decisions::RejectionIndex& rejections, const std::function<void()>& free_port);
  ~Service();
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  /// Takes a result of Configuration::reloaded_as().
  void reconfigure(const Configuration& next);

 private:
  void add_consumer(const std::string& name);
  void add_metrics(metrics::Settings settings, slurm::Client& slurm);

  Storage storage_;
  std::optional<feed::Feed> feed_;
  std::optional<billing::BillingService> billing_;
  std::mutex handlers_mutex_;
  Configuration::Handlers handlers_;
  std::list<feed::FinishedJobs> consumers_;
  std::optional<portal::Outputs> outputs_;
  std::optional<metrics::Collector> collector_;
  std::optional<http::Server> server_;
};

}  // namespace steward::server
