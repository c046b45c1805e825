#include "server/billing/balances.h"

#include <set>

#include "core/model/arithmetic.h"
#include "server/billing/ledger/entries.h"

namespace steward::billing {
namespace {

Strings qos_list_of(const JobSpec& job) {
  const std::vector<std::string_view> names = split(text_of(job.qos), ",");
  return {names.begin(), names.end()};
}

void price_waiting(const QueuedJob& job, const Cluster& cluster, const Tariff& tariff,
                   Claim& claim) {
  for (const std::string_view name : split(text_of(job.spec.partition), ",")) {
    const Partition* partition = cluster.find(name);
    if (partition == nullptr) continue;
    const auto cost = tariff.greatest_cost(job.spec, *partition, qos_list_of(job.spec),
                                           job.spec.time_limit.value_or(partition->max_time));
    claim.is_unbounded |= !cost;
    claim.cost = std::max(claim.cost, for_tasks(cost.value_or(Money()), job.tasks));
  }
}

void price_started(const QueuedJob& job, const Tariff& tariff, const PriceList& prices,
                   Claim& claim) {
  const bool goes_on = job.state == QueuedJob::State::started;
  claim.has_started = true;
  claim.is_unbounded = goes_on && job.seconds_allowed == kUnlimited;
  const std::string_view partition = text_of(job.spec.partition);
  const uint64_t allowed =
      plus(job.seconds_allowed, times(tariff.rates_in(partition).over_time, 60));
  const uint64_t seconds = std::max(job.seconds_used, goes_on && !claim.is_unbounded ? allowed : 0);
  const Claim::Rate rate{job.start, job.billing, tariff.factor_of(qos_list_of(job.spec)),
                         prices.at(partition, job.start)};
  claim.cost = cost_of(rate.billing, seconds, rate.factor, rate.price);
  if (goes_on) claim.rate = rate;
}

/// A run that is no longer in the queue has ended by now, so it cannot cost its whole time limit.
Claim as_ended(Claim claim, UnixTime now) {
  const auto rate = std::exchange(claim.rate, std::nullopt);
  if (!rate) return claim;
  const auto seconds = static_cast<uint64_t>(std::max<UnixTime>(now - rate->start, 0));
  const Money used = cost_of(rate->billing, seconds, rate->factor, rate->price);
  claim.cost = std::exchange(claim.is_unbounded, false) ? used : std::min(claim.cost, used);
  return claim;
}

}  // namespace

std::optional<Claim> claim_of(const QueuedJob& job, const Cluster& cluster, const Tariff& tariff,
                              const PriceList& prices, UnixTime now) {
  Claim claim{.job_id = job.job_id,
              .submit = job.submit,
              .account = lowercase(text_of(job.spec.account)),
              .seen = now,
              .is_rerun = job.is_rerun};
  if (job.state == QueuedJob::State::waiting) {
    price_waiting(job, cluster, tariff, claim);
  } else {
    price_started(job, tariff, prices, claim);
  }
  if (claim.cost <= Money() && !claim.is_unbounded) return std::nullopt;
  return claim;
}

void carry_over(Sql& sql, const Claims& before, Claims& claims, UnixTime now) {
  constexpr int64_t kLongestWait = 7 * 24 * 3600;
  std::set<std::pair<int64_t, UnixTime>> known;
  for (const Claim& claim : claims) {
    if (claim.has_started) known.emplace(claim.job_id, claim.submit);
  }
  for (const Claim& old : before) {
    if (old.has_started && now - old.seen < kLongestWait &&
        !known.contains({old.job_id, old.submit}) && !is_charged(sql, old.job_id, old.submit))
      claims.push_back(as_ended(old, now));
  }
}

void Balance::add(const Claim& claim, UnixTime recent_since) {
  (claim.has_started ? running : queued) += claim.cost;
  if (claim.submit >= recent_since && !claim.is_rerun) recent += claim.cost;
  if (claim.is_unbounded) ++unbounded_jobs;
}

std::vector<Balance*> balances_over(Balances& all, const AccountTree& tree,
                                    std::string_view account) {
  std::vector<Balance*> found;
  for (const std::string& name : tree.lineage_of(account)) {
    if (const auto balance = all.find(name); balance != all.end())
      found.push_back(&balance->second);
  }
  return found;
}

Balances balances(Sql& sql, const AccountTree& tree, const Claims& claims, UnixTime recent_since) {
  Balances all;
  std::map<std::string, Money> charged;
  for (Sql::Rows rows = sql.query("SELECT account, sum(grants), sum(granted), sum(charged) FROM "
                                  "totals WHERE period = 0 GROUP BY account");
       rows.next();) {
    if (rows.integer(1) > 0) all[rows.text(0)].granted = {rows.integer(2)};
    charged[rows.text(0)] = {rows.integer(3)};
  }
  for (const auto& [account, amount] : charged) {
    for (Balance* balance : balances_over(all, tree, account)) balance->charged += amount;
  }
  for (const Claim& claim : claims) {
    const std::vector<Balance*> limits = balances_over(all, tree, claim.account);
    // A requeued job has the submit time of its last run until that run's epilog has ended.
    const bool is_next_run = claim.is_rerun && !claim.has_started;
    if (limits.empty() || (!is_next_run && is_charged(sql, claim.job_id, claim.submit))) continue;
    for (Balance* balance : limits) balance->add(claim, recent_since);
  }
  return all;
}

}  // namespace steward::billing
