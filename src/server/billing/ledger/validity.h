#pragma once

#include <algorithm>
#include <array>

#include "core/base/calendar.h"

namespace steward::billing {

/// When a grant can be used. Both days are included.
struct Validity {
  static constexpr Day kAlways{19700101};
  static constexpr Day kForEver{29991231};
  static constexpr std::array<std::pair<std::string_view, int>, 3> kRenewals{
      {{"month", 1}, {"quarter", 3}, {"year", 12}}};

  Day from = kAlways;
  Day until = kForEver;
  int months = 0;  ///< If not 0, the amount is granted again after so many months.

  /// The last day of the period that begins on `first`.
  Day end_of_period(Day first) const {
    return months == 0 ? until : std::min(until, first.plus_months(months).plus_days(-1));
  }

  std::string from_text() const { return from == kAlways ? "" : from.text(); }
  std::string until_text() const { return until == kForEver ? "" : until.text(); }
  std::string renewal_text() const;
  /// As in `each month from 2027-01-01 until 2027-06-30`. Empty if it has no dates.
  std::string text() const;

  auto operator<=>(const Validity&) const = default;
};

}  // namespace steward::billing
