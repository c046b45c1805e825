#include "server/billing/job_claims.h"

#include <set>

#include "core/model/arithmetic.h"
#include "server/billing/ledger/entries.h"

namespace steward::billing {
namespace {

Strings qos_list_of(const JobSpec& job) {
  const std::vector<std::string_view> names = split(text_of(job.qos), ",");
  return {names.begin(), names.end()};
}

void price_waiting(const JobRecord& job, const Pricing& pricing, Claim& claim) {
  const JobSpec& request = *job.request;
  const auto association = pricing.budget.association_of(claim.account, qos_list_of(request));
  uint64_t longest = 0;
  for (const std::string_view name : split(job.partition, ",")) {
    const Partition* partition = pricing.cluster.find(name);
    if (partition == nullptr) continue;
    const uint64_t minutes = job.minutes_allowed.value_or(partition->max_time);
    const auto cost =
        pricing.budget.tariff.greatest_cost(request, *partition, association, minutes);
    longest = std::max(longest, minutes);
    claim.is_unbounded |= !cost;
    claim.cost = std::max(claim.cost, for_tasks(cost.value_or(Money()), job.count()));
  }
  claim.last_day = Day::of(latest_end(std::max(pricing.now, job.eligible), longest));
  claim.last_day_at_submit = Day::of(latest_end(job.submit, longest));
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
        times(plus(minutes, pricing.budget.tariff.rates_in(job.partition).over_time), 60);
    // The time before a resize belongs to an earlier run.
    seconds = std::max(seconds, allowed - std::min(allowed, seconds_between(job.start, start)));
  }
  const auto [qos_list, accounts] =
      pricing.budget.association_of(claim.account, qos_list_of(*job.request));
  const Claim::Rate rate{
      start, job.billing, pricing.budget.tariff.factor_of(qos_list),
      pricing.prices.at({job.partition, lowercase(text_of(job.request->qos)), accounts}, start,
                        job.gpu_types)};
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

}  // namespace

RunKey current_run_of(const JobRecord& job, const std::string& cluster) {
  return {job.id, std::max(job.submit, job.resized), cluster};
}

std::optional<Claim> Pricing::claim_of(const JobRecord& job) const {
  Claim claim{.run = current_run_of(job, cluster_name),
              .account = lowercase(job.account),
              .seen = now,
              .is_rerun = job.restarts > 0,
              .uid = job.uid};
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

}  // namespace steward::billing
