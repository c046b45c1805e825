#pragma once

#include "core/model/budget.h"
#include "server/billing/allocations.h"
#include "server/billing/job_claims.h"
#include "server/billing/ledger/spending.h"

namespace steward::billing {

/// What a payer has left on this cluster.
struct Balance {
  GrantPeriods periods;  ///< With the charges taken from them.
  bool is_cap = false;
  std::string user;  ///< For a cap, if the name is known.
  Money daily_use;   ///< The average of the last 7 days, or of the last 30 if that is more.
  Money running;
  Money queued;
  Money recent;  ///< The part of `running` and `queued` that was just submitted.
  size_t unbounded_jobs = 0;

  void add(const Claim& claim, UnixTime recent_since);
  /// What is left on that day if no new job is accepted. Every running and queued job counts, as it
  /// may end on any day. Nullopt for a cap that is not valid then.
  std::optional<Money> available_on(Day day) const;
  /// The least on any of these days.
  std::optional<Money> available_within(Day first, Day last) const;
};

/// Only a payer with a grant that covers this cluster has a balance.
class Balances {
 public:
  explicit Balances(const Allocations& allocations);

  /// Subtracts the ledger's charges, and the claims of the runs that it lacks. Call this once, in a
  /// transaction, so that a run counts once. `earlier` may be null; it saves time.
  void subtract(Store& store, const Claims& claims, UnixTime recent_since,
                std::shared_ptr<const Spending::Past> earlier);
  /// The first half of that: only the charges up to today(), which may be before `real_today`.
  void take_charges(Store& store, Day real_today, std::shared_ptr<const Spending::Past> earlier);

  Day today() const { return allocations_.today; }
  const std::map<Payer, Balance>& all() const { return all_; }
  const std::shared_ptr<const Spending::Past>& past() const { return past_; }

  /// The balances that limit a user's job in an account.
  std::vector<Balance*> over(std::string_view account, int64_t uid);

  /// Adds the accounts and the caps to a snapshot.
  void add_to(Budget& budget) const;

 private:
  const Allocations& allocations_;
  std::map<Payer, Balance> all_;
  std::shared_ptr<const Spending::Past> past_;
};

}  // namespace steward::billing
