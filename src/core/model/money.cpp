#include "core/model/money.h"

#include <initializer_list>

namespace steward {
namespace {

int64_t product_over(std::initializer_list<uint64_t> factors, uint64_t divisor) {
  if (std::ranges::min(factors) == 0) return 0;
  __uint128_t product = 1;
  for (const uint64_t factor : factors) {
    if (__builtin_mul_overflow(product, factor, &product)) return Money::kMaxUnits;
  }
  const __uint128_t rounded = product / divisor + (product % divisor * 2 >= divisor ? 1 : 0);
  return static_cast<int64_t>(std::min<__uint128_t>(rounded, Money::kMaxUnits));
}

uint64_t size_of(int64_t units) { return static_cast<uint64_t>(std::max<int64_t>(units, 0)); }

}  // namespace

Money cost_of(uint64_t billing, uint64_t seconds, Factor factor, Price price) {
  constexpr uint64_t kPriceUnits = 1'000'000'000;
  return {product_over({billing, seconds, size_of(factor.units), size_of(price.units)},
                       3600 * kPriceUnits)};
}

Money in_cents(Money amount) {
  const int64_t half = (amount < Money() ? -kCent : kCent).units / 2;
  return {(amount.units + half) / kCent.units * kCent.units};
}

int64_t billing_minutes(uint64_t billing, uint64_t seconds, Factor factor) {
  return product_over({billing, seconds, size_of(factor.units)}, 60 * kNeutralFactor.units);
}

}  // namespace steward
