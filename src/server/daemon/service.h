#pragma once

#include "core/config/service_settings.h"
#include "core/http/server.h"
#include "core/os/worker.h"
#include "server/billing/billing_service.h"
#include "server/decisions/rejection_index.h"
#include "server/metrics/collector.h"
#include "server/portal/outputs.h"

namespace steward::server {

/// All of stewardd: the feed, the features that steward.yaml switches on, and the HTTP routes.
class Service {
 public:
  /// Reads the budget rule from a steward.yaml. The caller supplies it, because it needs the
  /// policy.
  using BudgetScopeFactory = billing::BudgetScope (*)(const std::string& config_path);

  /// Starts everything. Throws if the configuration is wrong, or the ledger or the port is in use.
  Service(std::string config_path, BudgetScopeFactory budget_scope_in);
  ~Service();
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  /// Reads steward.yaml again. A mistake is logged, and changes nothing.
  void reload();

 private:
  using Handlers = std::map<std::string, std::shared_ptr<feed::FinishedJobHandler>>;

  struct Configuration {
    ServiceSettings service;
    std::optional<billing::Settings> billing;
    std::optional<metrics::Settings> metrics;
    std::string decision_log;
    Handlers handlers;  ///< Those of the registered consumers that are switched on.

    static Configuration read(ConfigFiles& files);
  };

  void add_consumer(const std::string& name);
  void add_rejections(std::string decision_log);
  void add_metrics(metrics::Settings settings, slurm::Client& slurm);

  std::string config_path_;
  ServiceSettings settings_;
  std::optional<feed::Feed> feed_;
  std::optional<billing::BillingService> billing_;
  std::mutex handlers_mutex_;
  Handlers handlers_;
  std::list<feed::FinishedJobs> consumers_;
  std::optional<portal::Outputs> outputs_;
  std::optional<metrics::Collector> collector_;
  std::optional<decisions::RejectionIndex> rejections_;
  std::optional<Worker> log_reader_;
  std::optional<http::Server> server_;
};

}  // namespace steward::server
