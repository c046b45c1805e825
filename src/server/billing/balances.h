#pragma once

#include "core/model/budget.h"
#include "core/model/job_record.h"
#include "core/model/job_run.h"
#include "core/store/store.h"
#include "server/billing/ledger/claims.h"
#include "server/billing/settings.h"

namespace steward::billing {

/// The most that a run may cost, until the ledger has its charge.
struct Claim {
  RunKey run;
  std::string account;
  bool has_started = false;
  bool is_unbounded = false;  ///< The job has no time limit, so `cost` is what it has used.
  Money cost;
  UnixTime seen = 0;
  bool is_rerun = false;  ///< The controller reserves nothing for such a run.

  /// Set if the job was running when it was seen, to compute what it has used.
  struct Rate {
    UnixTime start;
    uint64_t billing;
    Factor factor;
    Price price;
  };
  std::optional<Rate> rate;
};
using Claims = std::vector<Claim>;

/// The key that accounting gives to the job's current run, which a resize renews.
RunKey current_run_of(const JobRecord& job, const std::string& cluster);

struct Pricing {
  const std::string& cluster_name;
  const Cluster& cluster;
  const Tariff& tariff;     ///< For jobs that have not started.
  const PriceList& prices;  ///< For jobs that have.
  UnixTime now;

  /// Nullopt if the job costs nothing. The record must have its `request`.
  std::optional<Claim> claim_of(const JobRecord& job) const;
};

/// Adds the runs that have left the controller's queue, but that are not charged yet.
void carry_over(Store& store, const Claims& before, Claims& claims, UnixTime now);

/// Of the runs that are not charged yet. Call this in a transaction.
ClaimSums sums_by_account(Store& store, const Claims& claims);

/// The sums on this cluster for an account and all accounts below it. Only `granted` is the
/// account's own.
struct Balance {
  Money granted;  ///< For this cluster, and for all clusters.
  Money charged;
  Money running;
  Money queued;
  Money recent;  ///< The part of `running` and `queued` that was just submitted.
  size_t unbounded_jobs = 0;
  /// What the other clusters take from the grants to all. Each uses its own grants first.
  Money elsewhere;

  void add(const Claim& claim, UnixTime recent_since);
  Money available() const { return granted - charged - running - queued - elsewhere; }
};
using Balances = std::map<std::string, Balance>;

/// Only accounts with a grant that covers this cluster have a balance. Call this in a transaction,
/// so that a run counts once.
Balances balances(Store& store, const AccountTree& tree, const Claims& claims,
                  UnixTime recent_since);

/// The balances that limit a job in this account.
std::vector<Balance*> balances_over(Balances& all, const AccountTree& tree,
                                    std::string_view account);

}  // namespace steward::billing
