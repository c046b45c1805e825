#pragma once

#include <array>
#include <vector>

#include "core/base/calendar.h"

// The periods for which the ledger keeps sums. A period is a number:
//
//   20260331              a day
//   20260341 to 20260345  a fifth of a month: the days from the 1st, 7th, 13th, 19th or 25th
//   20260300              a month
//   0                     all time
namespace steward::billing {

/// The four periods that contain this day.
std::array<int64_t, 4> periods_with(Day day);

struct SignedPeriod {
  int64_t period;
  int sign;  ///< 1 to add its sums, or -1 to subtract them.
};

struct DayRange {
  Day first;
  Day last;
};

/// The fewest periods whose sums add up to those of the `wanted` days. `known` are the whole months
/// outside which the ledger has nothing. With `by_month`, no period is longer than a month.
std::vector<SignedPeriod> periods_for(DayRange wanted, DayRange known, bool by_month);

}  // namespace steward::billing
