#include "server/billing/forecaster.h"

#include "core/model/gres.h"
#include "server/billing/ledger/ledger.h"
#include "server/billing/ledger/loss.h"
#include "server/billing/ledger/usage_factors.h"

namespace steward::billing {
namespace {

/// The longest time that a request is assumed to need from the submit plugin into the queue.
constexpr int64_t kSecondsToBeQueued = 3;

void add_gpu_types(Tariff& tariff, const Inventory& inventory) {
  const auto add = [](PartitionRates& rates, const std::string& type) {
    if (!contains(rates.gpu_types, type)) rates.gpu_types.push_back(type);
  };
  for (const NodeRecord& node : inventory.nodes) {
    for (const auto& [type, count] : node_gres_by_type(lowercase(node.gres), "gpu")) {
      add(tariff.elsewhere, type);
      for (const std::string& partition : node.partitions) {
        if (const auto rates = tariff.partitions.find(partition); rates != tariff.partitions.end())
          add(rates->second, type);
      }
    }
  }
}

Tariff priced_tariff(feed::Poll& poll, Store& store, const Settings& settings, UnixTime now) {
  Tariff tariff = poll.tariff();
  tariff.currency = settings.currency;
  tariff.usage_factors = FactorHistory(store).latest();
  tariff.elsewhere.price = settings.prices.highest_from({}, now);
  for (auto& [name, rates] : tariff.partitions)
    rates.price = settings.prices.highest_from({name}, now);
  std::ranges::copy_if(settings.prices.lines, std::back_inserter(tariff.special_prices.lines),
                       &PriceList::Line::is_special);
  tariff.priced_at = now;
  if (settings.prices.depends_on(&PriceList::Line::gpu_type))
    add_gpu_types(tariff, poll.inventory());
  return tariff;
}

std::map<std::string, Forecaster::Forecast::Account> summary_of_accounts(const Balances& balances) {
  std::map<std::string, Forecaster::Forecast::Account> accounts;
  for (const auto& [payer, balance] : balances.all()) {
    if (payer.is_cap()) continue;
    accounts[payer.account] = {
        balance.periods.sum_on(balances.today()).value_or(GrantPeriod()).granted,
        balance.available_on(balances.today()).value()};
  }
  return accounts;
}

}  // namespace

Forecaster::Result Forecaster::round(feed::Poll& poll, const Settings& settings,
                                     const BudgetScope& scope) {
  const std::unique_ptr<Store> reader = Ledger::open_for_reading(storage_);
  Store& store = *reader;
  Result result{{.tariff = priced_tariff(poll, store, settings, time_.now()),
                 .ledger = canonical_ledger_name(storage_)}};
  Budget& budget = result.budget;
  const Allocations allocations = Allocations::read(store, Day::of(time_.now()));
  const bool has_grants = !allocations.periods.empty();
  if (has_grants || settings.prices.depends_on(&PriceList::Line::account))
    budget.tree = allocations.tree;
  Forecast forecast{.time = has_grants ? poll.queue().requested / 1000 : time_.now()};
  const UnixTime recent_since = forecast.time - kSecondsToBeQueued;
  budget.recent_since = recent_since * 1000;
  // Any job that was accepted before the answer came may be in the queue, and must not count twice.
  budget.time = has_grants ? poll.queue().received : time_.milliseconds();

  if (has_grants) {
    const Pricing pricing{store.cluster(), poll.cluster(), budget, settings.prices, forecast.time};
    std::vector<Rerun> reruns;
    poll.queue().for_each(slurm::JobDetail::with_request, [&](const JobRecord& job) {
      std::optional<Claim> claim = pricing.claim_of(job);
      const bool has_other_grants =
          claim &&
          allocations.differ_between(claim->account, claim->last_day_at_submit, claim->last_day);
      const bool is_judged_again = job.restarts > 0 || has_other_grants || has_budget_note(job);
      if (is_judged_again) reruns.push_back({job, claim});
      if (claim && !(is_judged_again && awaits_decision(job)))
        forecast.claims.push_back(std::move(*claim));
    });

    Balances all(allocations);
    store.transaction([&] {
      carry_over(store, latest()->claims, forecast.claims, forecast.time);
      all.subtract(store, forecast.claims, recent_since, latest()->past);
      if (cluster_names(store).size() > 1) result.claims = sums_by_account(store, forecast.claims);
    });
    const RerunPolicy policy{settings.currency, forecast.time, [&](const JobRecord& job) {
                               return scope(job, pricing.cluster, budget.tree);
                             }};
    result.actions = policy.decide(std::move(reruns), all, forecast.claims);
    all.add_to(budget);
    forecast.past = all.past();
    forecast.accounts = summary_of_accounts(all);
    if (settings.notify.sends(notify::Topic::budget))
      forecast.warnings =
          budget_warnings(all, allocations.tree, store.cluster(), settings.currency);
  }
  latest_.set(std::move(forecast));
  return result;
}

}  // namespace steward::billing
