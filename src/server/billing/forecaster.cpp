#include "server/billing/forecaster.h"

#include "server/billing/ledger/accounts.h"
#include "server/billing/ledger/ledger.h"
#include "server/billing/ledger/ledger_files.h"
#include "server/billing/ledger/usage_factors.h"
#include "slurm/client/cluster_queries.h"
#include "slurm/client/current_run.h"
#include "slurm/client/tariff.h"

namespace steward::billing {
namespace {

/// The longest that a request is taken to need from the submit plugin into the queue.
constexpr int64_t kSecondsToBeQueued = 3;

Tariff present_tariff(Sql& sql, const Settings& settings) {
  const UnixTime now = unix_time();
  Tariff tariff = slurm::load_tariff();
  tariff.currency = settings.currency;
  tariff.usage_factors = FactorHistory(sql).latest();
  tariff.elsewhere.price = settings.prices.highest_from("", now);
  for (auto& [name, rates] : tariff.partitions)
    rates.price = settings.prices.highest_from(name, now);
  return tariff;
}

Cluster present_cluster() {
  Cluster cluster = slurm::load_partitions();
  slurm::ShapesByPartition shapes = slurm::load_node_shapes();
  for (Partition& partition : cluster.partitions) partition.shapes = shapes[partition.name];
  return cluster;
}

}  // namespace

Forecaster::Result Forecaster::round(const Settings& settings, const BudgetScope& scope) {
  Sql sql = Ledger::open_for_reading(directory_);
  Result result{
      {.tariff = present_tariff(sql, settings), .ledger = canonical_ledger_path(directory_)}};
  Budget& budget = result.budget;
  const bool has_grants = sql.integer("SELECT 1 FROM totals WHERE period = 0 AND grants > 0") != 0;
  const Cluster cluster = has_grants ? present_cluster() : Cluster();
  Forecast forecast{.time = unix_time()};
  const UnixTime recent_since = forecast.time - kSecondsToBeQueued;
  budget.recent_since = recent_since * 1000;
  std::vector<Rerun> reruns;
  if (has_grants) {
    slurm::for_each_queued([&](const QueuedJob& job) {
      std::optional<Claim> claim =
          claim_of(job, cluster, budget.tariff, settings.prices, forecast.time);
      if (job.is_rerun) reruns.push_back({job, claim});
      if (claim && !awaits_decision(job)) forecast.claims.push_back(std::move(*claim));
    });
  }
  // Any job that was accepted up to now may have been in that queue, and must not count twice.
  budget.time = unix_milliseconds();
  if (has_grants) {
    Balances all;
    sql.transaction([&] {
      budget.tree = read_account_tree(sql);
      carry_over(sql, latest()->claims, forecast.claims, forecast.time);
      all = balances(sql, budget.tree, forecast.claims, recent_since);
    });
    const RerunJudge judge{budget.tree, settings.currency, forecast.time,
                           [&](const QueuedJob& job) { return scope(job, cluster); }};
    result.actions = judge.decide(std::move(reruns), all, forecast.claims);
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
