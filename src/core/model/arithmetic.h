#pragma once

#include "core/model/job_spec.h"

// Counts come from users, so sums and products stop at kUnlimited rather than wrap.
namespace steward {

inline uint64_t plus(uint64_t a, uint64_t b) { return a > kUnlimited - b ? kUnlimited : a + b; }

inline uint64_t times(uint64_t a, uint64_t b) {
  return b != 0 && a > kUnlimited / b ? kUnlimited : a * b;
}

/// How many bins of this size hold the items; 0 if the size is unknown.
inline uint64_t bins_for(uint64_t items, uint64_t size) {
  if (size == 0) return 0;
  return items / size + (items % size == 0 ? 0 : 1);
}

}  // namespace steward
