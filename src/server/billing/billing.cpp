#include "server/billing/billing.h"

#include "server/billing/budget_file.h"
#include "server/billing/ledger/disputes.h"
#include "server/billing/ledger/loss.h"
#include "server/billing/ledger/open_runs.h"
#include "server/notify/outbox.h"

namespace steward::billing {

Billing::Billing(Storage& storage, Settings settings, slurm::Client& slurm, const TimeSource& time)
    : storage_(storage), slurm_(slurm), time_(time) {
  settings_.set(std::move(settings));
}

Ledger& Billing::ledger() {
  const std::lock_guard lock(mutex_);
  if (!ledger_) {
    require_ledger_not_lost(
        storage_, shared_with_controllers(slurm_.settings().state_directory, Budget::kSavedName));
    ledger_.emplace(storage_, settings()->currency, time_);
  }
  return *ledger_;
}

Status Billing::status() const {
  const std::unique_ptr<Store> connection = reader();
  Store& store = *connection;
  Status status{read_mark(store, Mark::followed), charged_run_count(store),
                std::ssize(open_run_keys(store)), notify::outbox_size(store), task_problems()};
  if (std::string lost = dispute_problem(); !lost.empty())
    status.problems.push_back(std::move(lost));
  return status;
}

std::string Billing::dispute_problem() const {
  const size_t disputes = open_disputes(*reader()).size();
  return disputes == 0 ? ""
                       : fmt::format(
                             "Slurm's accounting has lost data for {}; 'steward bill reconcile' "
                             "shows what to settle",
                             counted(disputes, "run"));
}

std::map<std::string, Totals> Billing::this_month() const {
  const Day today = Day::of(time_.now());
  const Selection month{.visibility = {.shows_all_charges = true},
                        .from = today.first_of_month(),
                        .cluster = storage_.cluster()};
  const std::unique_ptr<Store> connection = reader();
  Store& store = *connection;
  std::map<std::string, Totals> by_account;
  store.transaction([&] {
    for (const auto& [names, totals] : totals_by(store, {GroupBy::account}, month)) {
      if (!totals.is_empty()) by_account[names[0]] = totals;
    }
  });
  return by_account;
}

std::shared_ptr<const Forecaster::Forecast> Billing::forecast() {
  Forecaster forecaster(storage_, time_);
  feed::Poll poll(slurm_, time_);
  // Without stewardd no job is held or released, so only the jobs that are held now do not count.
  forecaster.round(poll, *settings(),
                   [](const JobRecord& job, const Cluster& /*cluster*/, const AccountTree&) {
                     return job.priority == 0;
                   });
  return forecaster.latest();
}

}  // namespace steward::billing
