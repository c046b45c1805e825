#pragma once

#include "server/billing/balances.h"
#include "server/billing/billing.h"

namespace steward::portal {

/// Computes all balances once for each of billing's rounds, however many pages show them. Any
/// thread may call it.
class BalanceCache {
 public:
  struct Result {
    Result(Store& store, billing::Billing& billing);

    std::shared_ptr<const billing::Forecaster::Forecast> forecast;
    billing::Allocations allocations;
    billing::Balances balances{allocations};
  };

  std::shared_ptr<const Result> get(billing::Billing& billing);

 private:
  std::mutex mutex_;
  std::shared_ptr<const Result> latest_;
  Clock::time_point computed_;
};

}  // namespace steward::portal
