#include "server/portal/balance_cache.h"

namespace steward::portal {

BalanceCache::Result::Result(Store& store, billing::Billing& billing)
    : forecast(billing.forecast()),
      allocations(billing::Allocations::read(store, Day::of(billing.time().now()))) {
  store.transaction([&] { balances.subtract(store, forecast->claims, 0, forecast->past); });
}

std::shared_ptr<const BalanceCache::Result> BalanceCache::get(billing::Billing& billing) {
  const std::lock_guard lock(mutex_);
  // While the controller is down there are no rounds, but there may be new charges and grants.
  if (!latest_ || latest_->forecast != billing.forecast() ||
      billing.time().steady() - computed_ > std::chrono::minutes(1)) {
    latest_ = std::make_shared<Result>(*billing.reader(), billing);
    computed_ = billing.time().steady();
  }
  return latest_;
}

}  // namespace steward::portal
