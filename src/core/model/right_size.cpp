#include "core/model/right_size.h"

#include <cmath>

namespace steward {
namespace {

uint64_t in_whole_units(double amount, uint64_t unit) {
  return std::max<uint64_t>(static_cast<uint64_t>(std::ceil(amount / static_cast<double>(unit))),
                            1) *
         unit;
}

}  // namespace

Number smaller_memory(uint64_t requested, double used_on_node, double parts) {
  const double needed = used_on_node / parts * 1.25;
  const uint64_t enough = in_whole_units(needed, needed > 900 ? 1024 : 100);
  const double saved = static_cast<double>(requested) - static_cast<double>(enough);
  return enough * 2 > requested || saved * parts < 1024 ? Number() : enough;
}

Number shorter_minutes(uint64_t requested, int64_t used_seconds) {
  const double needed = static_cast<double>(used_seconds) / 60 * 1.5;
  const uint64_t enough = in_whole_units(needed, needed > 60 ? 60 : 10);
  return enough * 2 > requested || requested - enough < 60 ? Number() : enough;
}

bool has_too_many_cores(uint64_t cores, double busy_threads) {
  return cores > 2 && busy_threads <= 0.4 * static_cast<double>(cores);
}

}  // namespace steward
