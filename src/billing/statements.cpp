// Sums of charges, from the totals that the ledger keeps.
#include <array>

#include "billing/entries.h"
#include "billing/selection.h"

namespace steward::billing {
namespace {

/// The fewest rows of `totals` that cover the days: whole months, and single days at the edges.
std::string periods_for(Sql& sql, const Request& request, bool needs_months) {
  auto [first, last] = days_of(request);
  if (!needs_months && request["from"].empty() && request["to"].empty()) return "0";
  const auto month_of = [&](std::string_view query) {
    return Day{static_cast<int>(sql.integer(query) / 100 * 100 + 1)};
  };
  const Day oldest = month_of("SELECT min(period) FROM totals WHERE period > 0");
  if (oldest.number == 1) return "";
  first = std::max(first, oldest);
  last = std::min(last, month_of("SELECT max(period) FROM totals").last_of_month());
  Strings periods;
  for (Day day = first; day <= last; day = day.next()) {
    const bool is_whole_month = day.of_month() == 1 && day.last_of_month() <= last;
    periods.push_back(std::to_string(day.number - (is_whole_month ? 1 : 0)));
    if (is_whole_month) day = day.last_of_month();
  }
  return join(periods, ", ");
}

Strings groups_of(const Request& request) {
  constexpr std::array<std::string_view, 5> kKnown{"account", "user", "partition", "qos", "month"};
  Strings groups;
  for (const std::string_view name : split(request["by"], ",")) {
    if (!contains(kKnown, name))
      throw Error("--by takes {}, or several with commas; not {}", join(kKnown, ", "),
                  excerpt(name));
    if (!contains(groups, name)) groups.emplace_back(name);
  }
  return groups.empty() ? Strings{"account"} : groups;
}

/// Runs, three kinds of seconds, and money.
using Sums = std::array<int64_t, 5>;

Strings with_sums(Strings row, const Sums& sums, const std::string& currency) {
  const auto hours = [](int64_t seconds) { return decimal_text((seconds + 18) / 36, 2, 2); };
  row.insert(row.end(), {std::to_string(sums[0]), hours(sums[1]), hours(sums[2]), hours(sums[3]),
                         Money{sums[4]}.text(2), currency});
  return row;
}

/// A month that is cut takes every day's totals, and GROUP BY would first sort them all.
std::map<Strings, Sums> sums_by(const Strings& groups, Sql& sql, const Asked& asked) {
  Strings keys = groups;
  std::ranges::replace(keys, std::string("month"),
                       "printf('%d-%02d', period / 10000, period / 100 % 100)");
  const Filter filter = filter_for(asked);
  Sql::Rows rows = sql.query(
      fmt::format("SELECT {}, runs, billing_seconds, cpu_seconds, gpu_seconds, charged "
                  "FROM totals WHERE period IN ({}) AND {}",
                  join(keys, ", "), periods_for(sql, asked.request, contains(groups, "month")),
                  filter.clauses),
      filter.values);
  std::map<Strings, Sums> all;
  auto group = all.end();
  for (Strings names(groups.size()); rows.next();) {
    int column = 0;
    for (std::string& name : names) name = rows.text(column++);
    if (group == all.end() || group->first != names) group = all.try_emplace(names).first;
    for (int64_t& sum : group->second) sum += rows.integer(column++);
  }
  return all;
}

}  // namespace

Table statement(const Asked& asked) {
  Sql sql = Ledger::open_for_reading(asked.office.folder());
  const Strings groups = groups_of(asked.request);
  Table table;
  for (const std::string& group : groups) table.columns.push_back({group});
  table.columns.insert(table.columns.end(), {number("runs"),
                                             number("billing_hours"),
                                             number("cpu_hours"),
                                             number("gpu_hours"),
                                             number("amount"),
                                             {"currency"}});

  const std::string currency = currency_of(sql);
  Sums total{};
  for (const auto& [names, sums] : sums_by(groups, sql, asked)) {
    if (sums.front() == 0 && sums.back() == 0) continue;
    std::ranges::transform(total, sums, total.begin(), std::plus());
    table.rows.push_back(with_sums(names, sums, currency));
  }
  Strings label(groups.size());
  label[0] = "Total";
  if (table.rows.size() > 1) table.totals = with_sums(std::move(label), total, currency);
  if (table.rows.empty()) table.notes.emplace_back("There are no such charges.");
  add_caveats(sql, asked, table);
  return table;
}

}  // namespace steward::billing
