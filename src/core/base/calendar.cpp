#include "core/base/calendar.h"

#include <fmt/core.h>

#include <chrono>
#include <ctime>

#include "core/base/duration.h"
#include "core/base/text.h"

namespace steward {
namespace {

std::tm local(UnixTime time) {
  const auto seconds = static_cast<time_t>(time);
  std::tm fields{};
  localtime_r(&seconds, &fields);
  return fields;
}

std::chrono::year_month_day date_of(Day day) {
  return std::chrono::year(day.number / 10000) / day.month() / day.of_month();
}

Day day_of(std::chrono::year_month_day date) {
  const unsigned in_year = unsigned{date.month()} * 100 + unsigned{date.day()};
  return {int{date.year()} * 10000 + static_cast<int>(in_year)};
}

}  // namespace

UnixTime unix_time() { return unix_milliseconds() / 1000; }

std::string time_text(UnixTime time) {
  const std::tm fields = local(time);
  return fmt::format("{}T{:02}:{:02}:{:02}", Day::of(time).text(), fields.tm_hour, fields.tm_min,
                     fields.tm_sec);
}

Day Day::of(UnixTime time) {
  const std::tm fields = local(time);
  return {(fields.tm_year + 1900) * 10000 + (fields.tm_mon + 1) * 100 + fields.tm_mday};
}

std::optional<Day> Day::parse_first(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, "-");
  if ((parts.size() != 2 && parts.size() != 3) || join(parts, "-") != text) return std::nullopt;
  const uint64_t year = parse_number(parts[0]).value_or(0);
  const uint64_t month = parse_number(parts[1]).value_or(0);
  const uint64_t day = parts.size() == 2 ? 1 : parse_number(parts[2]).value_or(0);
  if (year < 1970 || year > 2999 || month < 1 || month > 12 || day < 1 || day > 31)
    return std::nullopt;
  const Day parsed{static_cast<int>(year * 10000 + month * 100 + day)};
  return parsed <= parsed.last_of_month() ? std::optional(parsed) : std::nullopt;
}

std::optional<Day> Day::parse_last(std::string_view text) {
  const auto first = parse_first(text);
  return first && std::ranges::count(text, '-') == 1 ? first->last_of_month() : first;
}

UnixTime Day::start() const {
  std::tm fields{.tm_mday = of_month(),
                 .tm_mon = month() - 1,
                 .tm_year = number / 10000 - 1900,
                 .tm_isdst = -1};
  return std::mktime(&fields);
}

Day Day::last_of_month() const {
  const std::chrono::year_month_day date = date_of(*this);
  return day_of(date.year() / date.month() / std::chrono::last);
}

Day Day::plus_days(int days) const {
  return day_of(std::chrono::sys_days(date_of(*this)) + std::chrono::days(days));
}

Day Day::plus_months(int months) const {
  return day_of(date_of(*this) + std::chrono::months(months));
}

int Day::days_until(Day later) const {
  using std::chrono::sys_days;
  return static_cast<int>((sys_days(date_of(later)) - sys_days(date_of(*this))).count());
}

int weekday_of(UnixTime time) { return (local(time).tm_wday + 6) % 7; }

int minute_of_day(UnixTime time) {
  const std::tm fields = local(time);
  return fields.tm_hour * 60 + fields.tm_min;
}

std::optional<int> parse_time_of_day(std::string_view text) {
  const std::vector<std::string_view> parts = fields_of(text, ':');
  if (parts.empty() || parts.size() > 3) return std::nullopt;
  for (const std::string_view part : parts) {
    if (parse_number(part).value_or(60) >= 60) return std::nullopt;
  }
  const uint64_t minutes = parse_number(parts[0]).value_or(0) * 60 +
                           (parts.size() > 1 ? parse_number(parts[1]).value_or(0) : 0);
  return minutes <= uint64_t{24} * 60 ? std::optional(static_cast<int>(minutes)) : std::nullopt;
}

std::optional<UnixTime> parse_date_and_time(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, " T");
  if (parts.empty() || parts.size() > 2) return std::nullopt;
  const auto day = Day::parse_first(parts[0]);
  const auto minutes = parse_time_of_day(parts.size() > 1 ? parts[1] : "12");
  if (!day || !minutes) return std::nullopt;
  std::tm fields = local(day->start());
  fields.tm_hour = *minutes / 60;
  fields.tm_min = *minutes % 60;
  fields.tm_isdst = -1;
  return std::mktime(&fields);
}

std::string Day::text() const {
  return fmt::format("{}-{:02}-{:02}", number / 10000, month(), of_month());
}

}  // namespace steward
