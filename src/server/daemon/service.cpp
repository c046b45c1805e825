#include "server/daemon/service.h"

#include <unistd.h>

#include "server/client/measurements.h"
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

std::string add_costs_from_ledger(billing::Billing& billing, JobHistories& jobs) {
  std::string currency;
  billing.ledger().write([&](Store& store) {
    currency = billing::add_costs(jobs, store.cluster(), [&](const billing::CostQuery& query) {
      return billing::find_costs(store, {.shows_all_charges = true}, query);
    });
  });
  return currency;
}

}  // namespace

Service::Service(const Configuration& configuration, const Helpers& helpers,
                 const http::Server::Options& http, std::shared_ptr<Lease> lease,
                 decisions::RejectionIndex& rejections, const std::function<void()>& free_port)
    : storage_(configuration.service.state, configuration.service.database, slurm::cluster_name(),
               std::move(lease)) {
  slurm::Client& slurm = slurm::live_client();
  if (!storage_.is_postgres()) require_local_disk(storage_.directory());
  feed_.emplace(slurm, system_time());
  if (configuration.billing) {
    billing_.emplace(storage_, *configuration.billing, helpers.budget_scope, *feed_, problems_,
                     slurm, system_time());
    handlers_ = configuration.handlers;
    for (const auto& [name, handler] : handlers_) add_consumer(name);
  }
  if (configuration.usage) add_usage(*configuration.usage, slurm);
  if (configuration.fleet)
    fleet_.emplace(storage_, *configuration.fleet, outbox(), *feed_, problems_, slurm,
                   system_time());
  free_port();  // As late as possible, so that commands see that a takeover is under way.
  http::Server& server = servers_.emplace_back(http);
  billing::BillingService* billing = billing_ ? &*billing_ : nullptr;
  usage::UsageService* usage = usage_ ? &*usage_ : nullptr;
  fleet::FleetService* fleet = fleet_ ? &*fleet_ : nullptr;
  add_portal(configuration, {billing, usage, fleet, rejections, helpers.job_writer}, slurm);
  if (configuration.notify) add_notifier(configuration, helpers.job_reporter, slurm);
  add_signed_routes(server, billing, usage, fleet, *portal_, rejections);
  add_pages(configuration, http);

  feed_->start();
  try {
    for (http::Server& each : servers_) each.start();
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
  servers_.clear();
  feed_->stop();
}

void Service::add_consumer(const std::string& name) {
  const auto handle = [this, name](const auto& runs, Store& store, slurm::Database& database) {
    std::unique_lock lock(mutex_);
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

billing::Ledger& Service::outbox() {
  if (!billing_ && !outbox_) outbox_.emplace(storage_, "");
  return billing_ ? billing_->ledger() : outbox_.value();
}

void Service::add_usage(usage::Settings settings, slurm::Client& slurm) {
  usage::Recorder::Billing ledger;
  if (billing_)
    ledger = {billing_->settings()->currency,
              std::bind_front(add_costs_from_ledger, std::ref(*billing_)),
              [this] { return billing::read_mark(*billing_->reader(), billing::Mark::followed); }};
  usage_.emplace(storage_, std::move(settings), std::move(ledger), outbox(), *feed_, problems_,
                 slurm, system_time());
}

void Service::add_portal(const Configuration& configuration, portal::Features features,
                         slurm::Client& slurm) {
  features.poll_now = [this](Milliseconds timeout) {
    feed_->poll_now(collector_.value(), timeout);
  };
  portal_.emplace(storage_, std::move(features), *feed_, slurm, system_time());
  portal_->configure(configuration.portal, configuration.metrics);
  metrics::Collector::Hooks hooks{.publish = std::bind_front(&portal::Portal::publish, &*portal_),
                                  .is_needed = [this] { return portal_->is_in_use(); }};
  if (billing_) hooks.read_billing = [this] { return summary_of(*billing_); };
  collector_.emplace(configuration.metrics, std::move(hooks), *feed_, slurm.settings(),
                     system_time());
}

void Service::add_pages(const Configuration& configuration, const http::Server::Options& http) {
  const metrics::Settings& metrics = configuration.metrics;
  const Pages pages{.portal = *portal_,
                    .public_problems = [this] { return public_problems(); },
                    .has_metrics = metrics.is_on,
                    .has_port_for_metrics = metrics.listen.has_value()};
  pages.add_to(servers_.front());
  if (metrics.listen) {
    http::Server::Options options = http;
    options.address = *metrics.listen;
    pages.add_monitoring_to(servers_.emplace_back(options));
  }
  if (const auto& proxy = configuration.portal.proxy)
    pages.add_to(servers_.emplace_back(
        http::Server::Options{.why_standing_by = http.why_standing_by, .socket = proxy->socket}));
}

void Service::add_notifier(const Configuration& configuration, notify::JobReporter reporter,
                           slurm::Client& slurm) {
  billing::Ledger& ledger = outbox();  // This also makes the state directory.
  const slurm::LocalSettings local = slurm.settings();
  const std::string spool = notify::local_spool(storage_.directory());
  if (!storage_.is_postgres()) {
    make_directory(spool, 0700);
    if (geteuid() == 0)
      checked(lchown(spool.c_str(), local.slurm_user, -1), "cannot change the owner of", spool);
  }
  notify::Notifier::Sources sources{
      .open_outbox = [this] { return billing::Ledger::open_for_reading(storage_); },
      .problems = [this] { return all_problems(); },
      .warnings = [this] { return billing_.value().forecast()->warnings; },
      .policy_statistics_path = [this] { return collector_->policy_statistics_path(); },
      .job_mail = {{spool, notify::shared_spool(local.state_directory)}, std::move(reporter)}};
  if (billing_)
    sources.job_mail.add_costs = std::bind_front(add_costs_from_ledger, std::ref(*billing_));
  if (usage_) {
    sources.job_mail.add_measurements = [this](JobHistories& jobs) {
      usage::add_measurements(jobs, false, {}, [&](const usage::RunQuery& query) {
        return usage::RunPage::deserialize(usage_->find_runs({.shows_all_charges = true}, query));
      });
    };
    sources.job_mail.delay_of_measurements = [this] { return usage_->delay_of_last_reports(); };
  }
  notifier_.emplace(configuration.notify.value(), std::move(sources), ledger, problems_, *feed_,
                    slurm, system_time());
}

std::map<std::string, std::string> Service::all_problems() const {
  std::map<std::string, std::string> all =
      billing_ ? billing_->problems_by_task() : problems_.all();
  all.merge(collector_->problems().all());
  if (const std::string lost = billing_ ? billing_->dispute_problem() : ""; !lost.empty())
    all["disputes"] = lost;
  const std::lock_guard lock(mutex_);
  if (!reload_error_.empty()) all["reload"] = reload_error_;
  return all;
}

Strings Service::public_problems() const {
  if (billing_) return billing_->public_problems();
  Strings lines;
  for (const auto& [task, error] : problems_.all())
    lines.push_back(task + ": failing; see stewardd's log");
  return lines;
}

void Service::reconfigure(const Configuration& next) {
  if (billing_) billing_->reconfigure(next.billing.value());
  if (notifier_) notifier_->reconfigure(next.notify.value());
  if (usage_) usage_->reconfigure(next.usage.value());
  if (fleet_) fleet_->reconfigure(next.fleet.value());
  portal_->configure(next.portal, next.metrics);
  collector_->reconfigure(next.metrics);
  const std::lock_guard lock(mutex_);
  handlers_ = next.handlers;
}

}  // namespace steward::server
