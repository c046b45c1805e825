#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Days are in this machine's time zone.
namespace steward {

/// Seconds since 1970.
using UnixTime = int64_t;

UnixTime unix_time();

/// `2026-03-31T14:05:00`, as Slurm shows a time.
std::string time_text(UnixTime time);

struct Day {
  int number = 0;  ///< 20260331.

  static Day of(UnixTime time);
  /// `2026-03-31`, or the first day of `2026-03`. From 1970 to 2999.
  static std::optional<Day> parse_first(std::string_view text);
  /// Like parse_first, but a month gives its last day.
  static std::optional<Day> parse_last(std::string_view text);

  UnixTime start() const;
  Day next() const { return plus_days(1); }
  Day plus_days(int days) const;
  /// For a day that every month has.
  Day plus_months(int months) const;
  int days_until(Day later) const;
  int of_month() const { return number % 100; }
  int month() const { return number / 100 % 100; }
  Day first_of_month() const { return {number - of_month() + 1}; }
  Day last_of_month() const;
  std::string text() const;

  auto operator<=>(const Day&) const = default;
};

/// 0 for Monday.
int weekday_of(UnixTime time);
/// Minutes since midnight, as a clock shows them.
int minute_of_day(UnixTime time);
/// Minutes since midnight, from `8`, `08:30` or `24:00`.
std::optional<int> parse_time_of_day(std::string_view text);
/// `2026-03-31 14:05`, also with a `T` and with seconds; or `2026-03-31`, which means noon.
std::optional<UnixTime> parse_date_and_time(std::string_view text);

}  // namespace steward
