#pragma once

#include "core/model/budget.h"
#include "core/model/job_run.h"
#include "core/store/sqlite.h"
#include "server/billing/settings.h"

namespace steward::billing {

/// What a job that has no charge yet may come to.
struct Claim {
  int64_t job_id = 0;
  UnixTime submit = 0;
  std::string account;
  bool has_started = false;
  bool is_unbounded = false;  ///< It has no time limit, so this is only what it has used.
  Money cost;
  UnixTime seen = 0;
  bool is_rerun = false;  ///< So the controller has reserved nothing for it.

  /// Of a run that was going on when it was seen, for working out what it has used.
  struct Rate {
    UnixTime start;
    uint64_t billing;
    Factor factor;
    Price price;
  };
  std::optional<Rate> rate;
};
using Claims = std::vector<Claim>;

/// Nullopt if it costs nothing. `tariff` has the prices for jobs that have yet to start.
std::optional<Claim> claim_of(const QueuedJob& job, const Cluster& cluster, const Tariff& tariff,
                              const PriceList& prices, UnixTime now);

/// Adds the runs that have left the controller's queue, but that are not charged yet.
void carry_over(Sql& sql, const Claims& before, Claims& claims, UnixTime now);

/// Of an account and all accounts below it, but for `granted`, which is its own.
struct Balance {
  Money granted;
  Money charged;
  Money running;
  Money queued;
  Money recent;  ///< The part of those two that was submitted lately.
  size_t unbounded_jobs = 0;

  void add(const Claim& claim, UnixTime recent_since);
  Money available() const { return granted - charged - running - queued; }
};
using Balances = std::map<std::string, Balance>;

/// Of the accounts that have had a grant. Call it in a transaction, so that a run counts once.
Balances balances(Sql& sql, const AccountTree& tree, const Claims& claims, UnixTime recent_since);

/// Those that limit a job in this account.
std::vector<Balance*> balances_over(Balances& all, const AccountTree& tree,
                                    std::string_view account);

}  // namespace steward::billing
