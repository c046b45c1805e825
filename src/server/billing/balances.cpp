#include "server/billing/balances.h"

#include <set>

#include "core/model/arithmetic.h"
#include "server/billing/ledger/accounts.h"
#include "server/billing/ledger/clusters.h"
#include "server/billing/ledger/entries.h"
#include "server/billing/ledger/totals.h"

namespace steward::billing {
namespace {

Strings qos_list_of(const JobSpec& job) {
  const std::vector<std::string_view> names = split(text_of(job.qos), ",");
  return {names.begin(), names.end()};
}

void price_waiting(const JobRecord& job, const Pricing& pricing, Claim& claim) {
  const JobSpec& request = *job.request;
  for (const std::string_view name : split(job.partition, ",")) {
    const Partition* partition = pricing.cluster.find(name);
    if (partition == nullptr) continue;
    const auto cost =
        pricing.tariff.greatest_cost(request, *partition, qos_list_of(request),
                                     job.minutes_allowed.value_or(partition->max_time));
    claim.is_unbounded |= !cost;
    claim.cost = std::max(claim.cost, for_tasks(cost.value_or(Money()), job.count()));
  }
}

uint64_t seconds_between(UnixTime first, UnixTime last) {
  return static_cast<uint64_t>(std::max<UnixTime>(last - first, 0));
}

void price_started(const JobRecord& job, const Pricing& pricing, Claim& claim) {
  const bool is_running = job.end == 0;
  const UnixTime start = job.start == 0 ? job.end : std::max(job.start, job.resized);
  const uint64_t minutes = job.minutes_allowed.value_or(kUnlimited);
  claim.has_started = true;
  claim.is_unbounded = is_running && minutes == kUnlimited;

  uint64_t seconds = seconds_between(start, is_running ? pricing.now : job.end);
  if (is_running && !claim.is_unbounded) {
    const uint64_t allowed =
        times(plus(minutes, pricing.tariff.rates_in(job.partition).over_time), 60);
    // The time before a resize belongs to an earlier run.
    seconds = std::max(seconds, allowed - std::min(allowed, seconds_between(job.start, start)));
  }
  const Claim::Rate rate{start, job.billing, pricing.tariff.factor_of(qos_list_of(*job.request)),
                         pricing.prices.at(job.partition, start)};
  claim.cost = cost_of(rate.billing, seconds, rate.factor, rate.price);
  if (is_running) claim.rate = rate;
}

/// A run that is no longer in the queue has ended by now, so it cannot cost its whole time limit.
Claim as_ended(Claim claim, UnixTime now) {
  const auto rate = std::exchange(claim.rate, std::nullopt);
  if (!rate) return claim;
  const uint64_t seconds = seconds_between(rate->start, now);
  const Money used = cost_of(rate->billing, seconds, rate->factor, rate->price);
  claim.cost = std::exchange(claim.is_unbounded, false) ? used : std::min(claim.cost, used);
  return claim;
}

/// The claims whose runs the ledger has not charged yet.
std::vector<const Claim*> still_open(Store& store, std::vector<const Claim*> claims) {
  std::set<RunKey> runs;
  for (const Claim* claim : claims) runs.insert(claim->run);
  const std::set<RunKey> charged = charged_among(store, runs);
  std::erase_if(claims, [&](const Claim* claim) {
    // A requeued job has the submit time of its last run until that run's epilog has ended.
    const bool is_next_run = claim->is_rerun && !claim->has_started;
    return !is_next_run && charged.contains(claim->run);
  });
  return claims;
}

using TotalsByCluster = std::map<std::string, std::map<std::string, AccountTotals>>;

void add_use_elsewhere(Store& store, TotalsByCluster& totals, Balances& all) {
  const auto& shared = totals[kAllClusters];
  if (shared.empty()) return;
  std::map<std::string, ClaimSums> claims = read_claims(store);
  AccountTrees trees = read_account_trees(store);
  for (const std::string& cluster : cluster_names(store)) {
    if (cluster == store.cluster()) continue;
    const AccountTree& tree = trees[cluster];
    ClaimSums& own_use = claims[cluster];
    for (const auto& [account, own] : totals[cluster]) own_use[account] += own.charged;
    std::map<std::string, Money> used;
    for (const auto& [account, amount] : own_use) {
      for (const std::string& name : tree.lineage_of(account)) used[name] += amount;
    }
    for (const auto& [account, grant] : shared)
      all[account].elsewhere += std::max(used[account] - totals[cluster][account].granted, Money());
  }
  // A cluster that overdraws the grants to all does not take another cluster's own grants.
  for (const auto& [account, grant] : shared)
    all[account].elsewhere = std::min(all[account].elsewhere, std::max(grant.granted, Money()));
}

}  // namespace

RunKey current_run_of(const JobRecord& job, const std::string& cluster) {
  return {job.id, std::max(job.submit, job.resized), cluster};
}

std::optional<Claim> Pricing::claim_of(const JobRecord& job) const {
  Claim claim{.run = current_run_of(job, cluster_name),
              .account = lowercase(job.account),
              .seen = now,
              .is_rerun = job.restarts > 0};
  job.awaits_start() ? price_waiting(job, *this, claim) : price_started(job, *this, claim);
  if (claim.cost <= Money() && !claim.is_unbounded) return std::nullopt;
  return claim;
}

void carry_over(Store& store, const Claims& before, Claims& claims, UnixTime now) {
  constexpr int64_t kLongestWait = 7 * 24 * 3600;
  std::set<RunKey> known;
  for (const Claim& claim : claims) {
    if (claim.has_started) known.insert(claim.run);
  }
  std::vector<const Claim*> gone;
  for (const Claim& old : before) {
    if (old.has_started && now - old.seen < kLongestWait && !known.contains(old.run))
      gone.push_back(&old);
  }
  for (const Claim* old : still_open(store, std::move(gone))) claims.push_back(as_ended(*old, now));
}

ClaimSums sums_by_account(Store& store, const Claims& claims) {
  std::vector<const Claim*> all;
  all.reserve(claims.size());
  for (const Claim& claim : claims) all.push_back(&claim);
  ClaimSums sums;
  for (const Claim* claim : still_open(store, std::move(all))) sums[claim->account] += claim->cost;
  return sums;
}

void Balance::add(const Claim& claim, UnixTime recent_since) {
  (claim.has_started ? running : queued) += claim.cost;
  if (claim.run.submit >= recent_since && !claim.is_rerun) recent += claim.cost;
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

Balances balances(Store& store, const AccountTree& tree, const Claims& claims,
                  UnixTime recent_since) {
  Balances all;
  TotalsByCluster totals = account_totals(store);
  for (const std::string& cluster : {store.cluster(), kAllClusters}) {
    for (const auto& [account, own] : totals[cluster]) {
      if (own.has_grant) all[account].granted += own.granted;
    }
  }
  for (const auto& [account, own] : totals[store.cluster()]) {
    for (Balance* balance : balances_over(all, tree, account)) balance->charged += own.charged;
  }
  std::vector<const Claim*> limited;
  for (const Claim& claim : claims) {
    if (!balances_over(all, tree, claim.account).empty()) limited.push_back(&claim);
  }
  for (const Claim* claim : still_open(store, std::move(limited))) {
    for (Balance* balance : balances_over(all, tree, claim->account))
      balance->add(*claim, recent_since);
  }
  add_use_elsewhere(store, totals, all);
  return all;
}

}  // namespace steward::billing
