#include "billing/balances.h"

#include <set>

#include "billing/entries.h"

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
  const uint64_t seconds =
      std::max(job.seconds_used, goes_on && !claim.is_unbounded ? job.seconds_allowed : 0);
  claim.cost = cost_of(job.billing, seconds, tariff.factor_of(qos_list_of(job.spec)),
                       prices.at(text_of(job.spec.partition), job.start));
}

}  // namespace

std::optional<Claim> claim_of(const QueuedJob& job, const Cluster& cluster, const Tariff& tariff,
                              const PriceList& prices, UnixTime now) {
  Claim claim{.job_id = job.job_id,
              .submit = job.submit,
              .account = lowercase(text_of(job.spec.account)),
              .seen = now};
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
  for (const Claim& claim : claims) known.emplace(claim.job_id, claim.submit);
  for (const Claim& old : before) {
    if (old.has_started && now - old.seen < kLongestWait &&
        !known.contains({old.job_id, old.submit}) && !is_charged(sql, old.job_id, old.submit))
      claims.push_back(old);
  }
}

Balances balances(Sql& sql, const Claims& claims, UnixTime recent_since) {
  Balances all;
  for (Sql::Rows rows = sql.query("SELECT account, sum(granted), sum(charged) FROM totals WHERE "
                                  "period = 0 GROUP BY account HAVING sum(grants) > 0");
       rows.next();)
    all[rows.text(0)] = {{rows.integer(1)}, {rows.integer(2)}};
  for (const Claim& claim : claims) {
    const auto found = all.find(claim.account);
    if (found == all.end() || is_charged(sql, claim.job_id, claim.submit)) continue;
    Balance& balance = found->second;
    (claim.has_started ? balance.running : balance.queued) += claim.cost;
    if (claim.submit >= recent_since) balance.recent += claim.cost;
    if (claim.is_unbounded) ++balance.unbounded_jobs;
  }
  return all;
}

}  // namespace steward::billing
