#include "billing/forecaster.h"

#include "billing/ledger.h"
#include "billing/usage_factors.h"
#include "slurm/cluster_queries.h"
#include "slurm/queue.h"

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

Budget Forecaster::round(const Settings& settings) {
  Sql sql = Ledger::open_for_reading(folder_);
  Budget budget{.tariff = present_tariff(sql, settings)};
  const bool has_grants = !balances(sql, {}, 0).empty();
  const Cluster cluster = has_grants ? present_cluster() : Cluster();
  budget.time = unix_milliseconds();
  Forecast forecast{.time = budget.time / 1000};
  const UnixTime recent_since = forecast.time - kSecondsToBeQueued;
  budget.recent_since = recent_since * 1000;
  if (has_grants) {
    slurm::for_each_queued([&](const QueuedJob& job) {
      if (auto claim = claim_of(job, cluster, budget.tariff, settings.prices, forecast.time))
        forecast.claims.push_back(std::move(*claim));
    });
    sql.transaction([&] {
      carry_over(sql, latest()->claims, forecast.claims, forecast.time);
      for (const auto& [account, balance] : balances(sql, forecast.claims, recent_since))
        budget.accounts[account] = {balance.available() + balance.recent, balance.recent};
    });
  }
  const std::lock_guard lock(mutex_);
  latest_ = std::make_shared<Forecast>(std::move(forecast));
  return budget;
}

std::shared_ptr<const Forecaster::Forecast> Forecaster::latest() const {
  const std::lock_guard lock(mutex_);
  return latest_;
}

}  // namespace steward::billing
