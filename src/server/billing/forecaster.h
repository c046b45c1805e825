#pragma once

#include "core/os/latest.h"
#include "core/store/storage.h"
#include "server/billing/budget_warnings.h"
#include "server/billing/reruns.h"
#include "server/feed/poll.h"

namespace steward::billing {

/// Whether the policy enforces the budget rule on a job. The record has its `request`.
using BudgetScope = std::function<bool(const JobRecord&, const Cluster&, const AccountTree&)>;

/// Computes from the controller's queue what each account has left.
class Forecaster {
 public:
  Forecaster(const Storage& storage, const TimeSource& time) : storage_(storage), time_(time) {
    latest_.set({});
  }

  struct Result {
    Budget budget;
    std::vector<RerunAction> actions;  ///< The budget assumes that these are executed.
    std::optional<ClaimSums> claims;   ///< Set if other clusters share the ledger.
  };
  /// Reads the queue, unless no account has a grant. Call it from one thread.
  Result round(feed::Poll& poll, const Settings& settings, const BudgetScope& scope);

  struct Forecast {
    UnixTime time = 0;  ///< 0 before the first round.
    Claims claims;
    std::shared_ptr<const Spending::Past> past;
    struct Account {
      Money granted;
      Money available;
    };
    std::map<std::string, Account> accounts;
    std::optional<notify::AccountWarnings> warnings;  ///< Only if they are sent.
  };
  /// Any thread may call this.
  std::shared_ptr<const Forecast> latest() const { return latest_.get(); }

 private:
  const Storage& storage_;
  const TimeSource& time_;
  Latest<Forecast> latest_;
};

}  // namespace steward::billing
