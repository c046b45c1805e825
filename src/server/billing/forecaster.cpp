#include "server/billing/forecaster.h"

#include "server/billing/ledger/accounts.h"
#include "server/billing/ledger/ledger.h"
#include "server/billing/ledger/loss.h"
#include "server/billing/ledger/totals.h"
#include "server/billing/ledger/usage_factors.h"

namespace steward::billing {
namespace {

/// The longest time that a request is assumed to need from the submit plugin into the queue.
constexpr int64_t kSecondsToBeQueued = 3;

Tariff with_prices(Tariff tariff, Store& store, const Settings& settings, UnixTime now) {
  tariff.currency = settings.currency;
  tariff.usage_factors = FactorHistory(store).latest();
  tariff.elsewhere.price = settings.prices.highest_from("", now);
  for (auto& [name, rates] : tariff.partitions)
    rates.price = settings.prices.highest_from(name, now);
  return tariff;
}

}  // namespace

Forecaster::Result Forecaster::round(feed::Poll& poll, const Settings& settings,
                                     const BudgetScope& scope) {
  const std::unique_ptr<Store> reader = Ledger::open_for_reading(storage_);
  Store& store = *reader;
  Result result{{.tariff = with_prices(poll.tariff(), store, settings, time_.now()),
                 .ledger = canonical_ledger_name(storage_)}};
  Budget& budget = result.budget;
  const bool has_grants = has_any_grant(store);
  Forecast forecast{.time = has_grants ? poll.queue().requested / 1000 : time_.now()};
  const UnixTime recent_since = forecast.time - kSecondsToBeQueued;
  budget.recent_since = recent_since * 1000;
  // Any job that was accepted before the answer came may be in the queue, and must not count twice.
  budget.time = has_grants ? poll.queue().received : time_.milliseconds();

  if (has_grants) {
    const Pricing pricing{store.cluster(), poll.cluster(), budget.tariff, settings.prices,
                          forecast.time};
    std::vector<Rerun> reruns;
    poll.queue().for_each(slurm::JobDetail::with_request, [&](const JobRecord& job) {
      std::optional<Claim> claim = pricing.claim_of(job);
      if (job.restarts > 0) reruns.push_back({job, claim});
      if (claim && !awaits_decision(job)) forecast.claims.push_back(std::move(*claim));
    });

    Balances all;
    store.transaction([&] {
      budget.tree = read_account_tree(store);
      carry_over(store, latest()->claims, forecast.claims, forecast.time);
      all = balances(store, budget.tree, forecast.claims, recent_since);
      if (cluster_names(store).size() > 1) result.claims = sums_by_account(store, forecast.claims);
    });
    const RerunPolicy policy{
        budget.tree, settings.currency, forecast.time,
        [&](const JobRecord& job) { return scope(job, pricing.cluster, budget.tree); }};
    result.actions = policy.decide(std::move(reruns), all, forecast.claims);
    for (const auto& [account, balance] : all)
      budget.accounts[account] = {balance.available() + balance.recent, balance.recent};
  }
  const std::lock_guard lock(mutex_);
  latest_ = std::make_shared<Forecast>(std::move(forecast));
  return result;
}

std::shared_ptr<const Forecaster::Forecast> Forecaster::latest() const {
  const std::lock_guard lock(mutex_);
  return latest_;
}

}  // namespace steward::billing
