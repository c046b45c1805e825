#pragma once

#include <algorithm>
#include "core/model/job_spec.h"

// Counts come from users, so sums and products stop at kUnlimited rather than wrap.
namespace steward {

inline uint64_t plus(uint64_t a, uint64_t b) { return a > kUnlimited - b ? kUnlimited : a + b; }

inline uint64_t times(uint64_t a, uint64_t b) {
  return b != 0 && a > kUnlimited / b ? kUnlimited : a * b;
}

/// A count that is unset or zero counts as one.
inline uint64_t at_least_one(const Number& count) {
  return std::max<uint64_t>(count.value_or(1), 1);
}

/// Divides and rounds up. The result is 0 if `size` is 0, which means unknown.
inline uint64_t bins_for(uint64_t items, uint64_t size) {
  if (size == 0) return 0;
  return items / size + (items % size == 0 ? 0 : 1);
}

}  // namespace steward
