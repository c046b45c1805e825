#include "server/billing/ledger/totals.h"

#include <fmt/core.h>

#include "server/billing/ledger/filter.h"

namespace steward::billing {
namespace {

/// The fewest rows of `totals` that cover the days: whole months, and single days at the edges.
std::string periods_for(Store& store, const Selection& selection, bool needs_months) {
  if (!needs_months && !selection.from && !selection.to) return "0";
  const auto month_of = [&](std::string_view query) {
    return Day{static_cast<int>(store.integer(query) / 100 * 100 + 1)};
  };
  const Day oldest = month_of("SELECT min(period) FROM totals WHERE period > 0");
  if (oldest.number == 1) return "";
  const Day first = std::max(selection.first_day(), oldest);
  const Day last =
      std::min(selection.last_day(), month_of("SELECT max(period) FROM totals").last_of_month());
  Strings periods;
  for (Day day = first; day <= last; day = day.next()) {
    const bool is_whole_month = day.of_month() == 1 && day.last_of_month() <= last;
    periods.push_back(std::to_string(day.number - (is_whole_month ? 1 : 0)));
    if (is_whole_month) day = day.last_of_month();
  }
  return join(periods, ", ");
}

}  // namespace

Totals& Totals::operator+=(const Totals& more) {
  runs += more.runs;
  billing_seconds += more.billing_seconds;
  cpu_seconds += more.cpu_seconds;
  gpu_seconds += more.gpu_seconds;
  charged += more.charged;
  runs_without_billing += more.runs_without_billing;
  runs_with_unknown_gpus += more.runs_with_unknown_gpus;
  return *this;
}

GroupedTotals totals_by(Store& store, const std::vector<GroupBy>& groups,
                        const Selection& selection) {
  Strings columns;
  for (const GroupBy group : groups) {
    columns.emplace_back(group == GroupBy::month
                             ? "printf('%d-%02d', period / 10000, period / 100 % 100)"
                             : kGroupNames.at(static_cast<size_t>(group)));
  }
  const Filter filter = Filter::of(store, selection);
  const std::string periods = periods_for(store, selection, contains(groups, GroupBy::month));

  // A part of a month needs the rows of each of its days, and GROUP BY would first sort them all.
  GroupedTotals all;
  const auto add_rows = [&](std::string_view sums_and_table, const auto& totals_in) {
    const Store::Rows rows =
        store.query(fmt::format("SELECT {}, {} WHERE period IN ({}) AND {}", join(columns, ", "),
                                sums_and_table, periods, filter.clauses),
                    filter.values);
    auto group = all.end();
    for (Strings names(groups.size()); rows->next();) {
      int column = 0;
      for (std::string& name : names) name = rows->text(column++);
      if (group == all.end() || group->first != names) group = all.try_emplace(names).first;
      group->second += totals_in([&] { return rows->integer(column++); });
    }
  };
  add_rows("runs, billing_seconds, cpu_seconds, gpu_seconds, charged FROM totals",
           [](const auto& next) { return Totals{next(), next(), next(), next(), {next()}}; });
  add_rows("no_billing, gpus_unknown FROM marked_totals", [](const auto& next) {
    return Totals{.runs_without_billing = next(), .runs_with_unknown_gpus = next()};
  });
  return all;
}

std::map<std::string, AccountTotals> account_totals(Store& store) {
  const Store::Rows rows = store.query(
      "SELECT account, sum(grants), sum(granted), sum(charged) FROM totals WHERE period = 0 GROUP "
      "BY account");
  std::map<std::string, AccountTotals> all;
  while (rows->next())
    all[rows->text(0)] = {rows->integer(1) > 0, {rows->integer(2)}, {rows->integer(3)}};
  return all;
}

bool has_any_grant(Store& store) {
  return store.integer("SELECT 1 FROM totals WHERE period = 0 AND grants > 0") != 0;
}

bool has_entries_for(Store& store, const std::string& account) {
  return store.integer("SELECT 1 FROM totals WHERE period = 0 AND account = ?", {account}) != 0;
}

int64_t charged_run_count(Store& store) {
  return store.integer("SELECT sum(runs) FROM totals WHERE period = 0");
}

}  // namespace steward::billing
