#include "server/daemon/service.h"

#include <ranges>
#include "server/daemon/routes.h"
#include "slurm/api/installation.h"

namespace steward::server {
namespace {

metrics::BillingSummary summary_of(const billing::Billing& billing) {
  const billing::Status status = billing.status();
  metrics::BillingSummary summary{.currency = billing.settings()->currency,
                                  .outbox = static_cast<uint64_t>(status.outbox),
                                  .has_problem = !status.problems.empty()};
  for (const auto& [account, totals] : billing.this_month()) {
    summary.by_account[account] = {totals.charged, totals.cpu_seconds};
    if (totals.runs_with_unknown_gpus == 0)
      summary.by_account[account].gpu_seconds = totals.gpu_seconds;
  }
  return summary;
}

}  // namespace

Service::Configuration Service::Configuration::read(ConfigFiles& files) {
  Configuration found{ServiceSettings::read(files), billing::Settings::read(files),
                      metrics::Settings::read(files)};
  if (const Yaml path = files.main()["policy"]["log"])
    found.decision_log = files.resolve(path.text());
  // A site with only billing may open the port to login nodes. They must not get metrics by
  // default.
  if (found.billing && !found.metrics->is_given) found.metrics.reset();
  for (const auto& [name, factory] : feed::Registration::all()) {
    if (auto handler = found.billing ? factory(files) : nullptr)
      found.handlers[name] = std::make_shared<feed::FinishedJobHandler>(std::move(handler));
  }
  for (const std::string& warning : files.warnings()) log::info("warning: {}", warning);
  return found;
}

Service::Service(std::string config_path, BudgetScopeFactory budget_scope_in)
    : config_path_(std::move(config_path)) {
  ConfigFiles files(config_path_);
  Configuration configuration = Configuration::read(files);
  settings_ = configuration.service;
  slurm::Client& slurm = slurm::live_client();
  feed_.emplace(slurm, system_time());
  if (configuration.billing) {
    billing_.emplace(settings_.state, std::move(*configuration.billing),
                     budget_scope_in(config_path_), *feed_, slurm, system_time());
    handlers_ = std::move(configuration.handlers);
    for (const auto& [name, handler] : handlers_) add_consumer(name);
  }
  server_.emplace(settings_.listen, slurm::munge_socket());
  if (configuration.metrics) add_metrics(std::move(*configuration.metrics), slurm);
  add_rejections(std::move(configuration.decision_log));
  add_routes(*server_, billing_ ? &*billing_ : nullptr, outputs_ ? &*outputs_ : nullptr,
             *rejections_);

  feed_->start();
  try {
    server_->start();
  } catch (...) {
    feed_->stop();
    throw;
  }
  log::info("listening on {}, with {} in {}", settings_.listen.text(),
            billing_ ? "the ledger" : "its history", settings_.state);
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

void Service::add_rejections(std::string decision_log) {
  rejections_.emplace(settings_.state, system_time()).set_log(std::move(decision_log));
  log_reader_.emplace("decision-log", [this] {
    return rejections_->read_log(Milliseconds(50)) ? Milliseconds(5000) : Milliseconds(10);
  });
}

void Service::add_metrics(metrics::Settings settings, slurm::Client& slurm) {
  outputs_.emplace(settings_.state);
  metrics::Collector::Hooks hooks{.publish =
                                      std::bind_front(&portal::Outputs::publish, &*outputs_)};
  if (billing_) hooks.read_billing = [this] { return summary_of(*billing_); };
  collector_.emplace(std::move(settings), std::move(hooks), *feed_, slurm.settings(),
                     system_time());
}

void Service::reload() {
  try {
    ConfigFiles files(config_path_);
    Configuration next = Configuration::read(files);
    if (next.service.listen != settings_.listen || next.service.state != settings_.state)
      log::error("service.listen and service.state change only with a restart");
    if (next.billing.has_value() != billing_.has_value() ||
        next.metrics.has_value() != collector_.has_value())
      throw Error("billing and metrics are switched on and off only with a restart");
    if (!std::ranges::equal(std::views::keys(next.handlers), std::views::keys(handlers_)))
      throw Error("a consumer of finished jobs is switched on and off only with a restart");
    if (billing_) billing_->reconfigure(std::move(*next.billing));
    if (collector_) collector_->reconfigure(std::move(*next.metrics));
    rejections_->set_log(std::move(next.decision_log));
    const std::lock_guard lock(handlers_mutex_);
    handlers_ = std::move(next.handlers);
    log::info("reloaded {}", config_path_);
  } catch (const Error& error) {
    log::error("the settings stay as they were: {}", error.what());
  }
}

}  // namespace steward::server
