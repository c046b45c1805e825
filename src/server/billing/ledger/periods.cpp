#include "server/billing/ledger/periods.h"

#include <deque>
#include <map>

namespace steward::billing {
namespace {

/// Each period leads from its first day to the day after its last, and with the other sign back.
using Links = std::multimap<Day, std::pair<Day, SignedPeriod>>;

Links links_within(DayRange known, bool by_month) {
  std::map<int64_t, DayRange> periods;
  for (Day day = known.first; day <= known.last; day = day.next()) {
    for (const int64_t period : periods_with(day))
      periods.try_emplace(period, DayRange{day, day}).first->second.last = day;
  }
  if (by_month) periods.erase(0);
  Links links;
  for (const auto& [period, days] : periods) {
    links.insert({days.first, {days.last.next(), {period, 1}}});
    links.insert({days.last.next(), {days.first, {period, -1}}});
  }
  return links;
}

}  // namespace

std::array<int64_t, 4> periods_with(Day day) {
  const int month = day.number - day.of_month();
  return {day.number, month + 41 + std::min((day.of_month() - 1) / 6, 4), month, 0};
}

std::vector<SignedPeriod> periods_for(DayRange wanted, DayRange known, bool by_month) {
  const Day start = std::max(wanted.first, known.first);
  const Day end = std::min(wanted.last, known.last).next();
  if (start >= end) return {};

  // A breadth-first search finds the shortest way from `start` to `end`.
  const Links links = links_within(known, by_month);
  std::map<Day, std::pair<Day, SignedPeriod>> reached_from{{start, {}}};
  for (std::deque<Day> queue{start}; !reached_from.contains(end); queue.pop_front()) {
    for (auto [link, last] = links.equal_range(queue.front()); link != last; ++link) {
      const auto& [day, period] = link->second;
      if (reached_from.try_emplace(day, queue.front(), period).second) queue.push_back(day);
    }
  }
  std::vector<SignedPeriod> periods;
  for (Day day = end; day != start; day = reached_from[day].first)
    periods.push_back(reached_from[day].second);
  return periods;
}

}  // namespace steward::billing
