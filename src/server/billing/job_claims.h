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

  uint32_t uid = 0;
  /// For a waiting job: the day on which it reaches its time limit if it starts as soon as it may,
  /// and what that day was when the job was submitted.
  Day last_day;
  Day last_day_at_submit;
};
using Claims = std::vector<Claim>;

/// The key that accounting gives to the job's current run, which a resize renews.
RunKey current_run_of(const JobRecord& job, const std::string& cluster);

struct Pricing {
  const std::string& cluster_name;
  const Cluster& cluster;
  const Budget& budget;     ///< Its tariff is for jobs that have not started.
  const PriceList& prices;  ///< For jobs that have.
  UnixTime now;

  /// Nullopt if the job costs nothing. The record must have its `request`.
  std::optional<Claim> claim_of(const JobRecord& job) const;
};

/// Adds the runs that have left the controller's queue, but that are not charged yet.
void carry_over(Store& store, const Claims& before, Claims& claims, UnixTime now);

/// Of the runs that are not charged yet. Call this in a transaction.
ClaimSums sums_by_account(Store& store, const Claims& claims);

/// The claims whose runs the ledger has not charged yet.
std::vector<const Claim*> still_open(Store& store, std::vector<const Claim*> claims);

}  // namespace steward::billing
