#include "server/daemon/service.h"

#include "server/daemon/routes.h"
#include "slurm/api/installation.h"

namespace steward::server {
namespace {

metrics::BillingSummary summary_of(billing::Billing& billing) {
  const billing::Status status = billing.status();
  metrics::BillingSummary summary{.currency = billing.settings()->currency,
                                  .outbox = static_cast<uint64_t>(status.outbox),
                                  .has_problem = !status.problems.empty()};
  for (const auto& [account, totals] : billing.this_month()) {
    summary.by_account[account] = {totals.charged, totals.cpu_seconds};
    if (totals.runs_with_unknown_gpus == 0)
      summary.by_account[account].gpu_seconds = totals.gpu_seconds;
  }
  const auto forecast = billing.forecast();
  for (const auto& [account, money] : forecast->accounts) {
    summary.by_account[account].granted = money.granted;
    summary.by_account[account].available = money.available;
  }
  return summary;
}

}  // namespace

Service::Service(const Configuration& configuration, billing::BudgetScope budget_scope,
                 http::Server::Options http, std::shared_ptr<Lease> lease,
                 decisions::RejectionIndex& rejections, const std::function<void()>& free_port)
    : storage_(configuration.service.state, configuration.service.database, slurm::cluster_name(),
               std::move(lease)) {
  slurm::Client& slurm = slurm::live_client();
  if (!storage_.is_postgres()) require_local_disk(storage_.directory());
  feed_.emplace(slurm, system_time());
  if (configuration.billing) {
    billing_.emplace(storage_, *configuration.billing, std::move(budget_scope), *feed_, slurm,
                     system_time());
    handlers_ = configuration.handlers;
    for (const auto& [name, handler] : handlers_) add_consumer(name);
  }
  free_port();  // As late as possible, so that commands see that a takeover is under way.
  server_.emplace(std::move(http));
  if (configuration.metrics) add_metrics(*configuration.metrics, slurm);
  add_routes(*server_, billing_ ? &*billing_ : nullptr, outputs_ ? &*outputs_ : nullptr,
             rejections);

  feed_->start();
  try {
    server_->start();
  } catch (...) {
    feed_->stop();
    throw;
  }
  const ServiceSettings& service = configuration.service;
  log::info("listening on {}, with {} in {}", service.listen.text(),
            billing_ ? "the ledger" : "its history",
            service.database ? service.database->url : service.state);
}

Service::~Service() {
  server_.reset();
  feed_->stop();
}

void Service::add_consumer(const std::string& name) {
  const auto handle = [this, name](const auto& runs, Store& store, slurm::Database& database) {
    std::unique_lock lock(handlers_mutex_);
    const std::shared_ptr<feed::FinishedJobHandler> handler = handlers_.at(name);
    lock.unlock();
    (*handler)(runs, store, database);
  };
  feed::FinishedJobs& consumer = consumers_.emplace_back(
      billing_->ledger(),
      feed::FinishedJobs::Options{
          .name = name,
          .handle = handle,
          .on_round = std::bind_front(&billing::BillingService::on_consumer_round, &*billing_,
                                      "consumer " + name),
          .interval = [this] { return billing_->settings()->interval; }});
  consumer.start(system_time().now());
  feed_->add(consumer);
}

void Service::add_metrics(metrics::Settings settings, slurm::Client& slurm) {
  outputs_.emplace(storage_);
  metrics::Collector::Hooks hooks{.publish =
                                      std::bind_front(&portal::Outputs::publish, &*outputs_)};
  if (billing_) hooks.read_billing = [this] { return summary_of(*billing_); };
  collector_.emplace(std::move(settings), std::move(hooks), *feed_, slurm.settings(),
                     system_time());
}

void Service::reconfigure(const Configuration& next) {
  if (billing_) billing_->reconfigure(next.billing.value());
  if (collector_) collector_->reconfigure(next.metrics.value());
  const std::lock_guard lock(handlers_mutex_);
  handlers_ = next.handlers;
}

}  // namespace steward::server
