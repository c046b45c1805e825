#pragma once

#include "core/base/decimal.h"

namespace steward {

using Money = Decimal<6>;
/// For one billing unit and one hour.
using Price = Decimal<9>;
/// A QOS's UsageFactor, to the places that Slurm keeps.
using Factor = Decimal<6>;
inline constexpr Factor kNeutralFactor{1'000'000};

inline constexpr Money kCent{10'000};

/// Exact but for one rounding, half up, to a millionth.
Money cost_of(uint64_t billing, uint64_t seconds, Factor factor, Price price);

/// Rounded to two decimal places, with a half away from zero.
Money in_cents(Money amount);

/// Like cost_of() without the price, rounded half up to whole billing-minutes.
int64_t billing_minutes(uint64_t billing, uint64_t seconds, Factor factor);

}  // namespace steward
