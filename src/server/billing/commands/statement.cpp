// Sums of charges, from the totals that the ledger keeps.
#include <array>

#include "server/billing/commands/selection.h"
#include "server/billing/ledger/accounts.h"
#include "server/billing/ledger/entries.h"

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

enum Sum : uint8_t {
  runs,
  billing_seconds,
  cpu_seconds,
  gpu_seconds,
  charged,
  no_billing,
  gpus_unknown,
  sum_count
};
using Sums = std::array<int64_t, sum_count>;
using Groups = std::map<Strings, Sums>;

void add(Sums& sums, const Sums& more) {
  std::ranges::transform(sums, more, sums.begin(), std::plus());
}

std::string hours(int64_t seconds) { return decimal_text((seconds + 18) / 36, 2, 2); }

Strings with_sums(Strings row, const Sums& sums, const std::string& currency) {
  row.insert(row.end(),
             {std::to_string(sums[runs]), hours(sums[billing_seconds]), hours(sums[cpu_seconds]),
              sums[gpus_unknown] > 0 ? "" : hours(sums[gpu_seconds]), Money{sums[charged]}.text(2),
              currency});
  return row;
}

/// A month that is cut takes every day's totals, and GROUP BY would first sort them all.
Groups sums_by(const Strings& groups, Sql& sql, const Asked& asked) {
  Strings keys = groups;
  std::ranges::replace(keys, std::string("month"),
                       "printf('%d-%02d', period / 10000, period / 100 % 100)");
  const Filter filter = filter_for(sql, asked);
  const std::string periods = periods_for(sql, asked.request, contains(groups, "month"));
  Groups all;
  const auto read = [&](std::string_view columns_and_table, size_t first, size_t end) {
    Sql::Rows rows =
        sql.query(fmt::format("SELECT {}, {} WHERE period IN ({}) AND {}", join(keys, ", "),
                              columns_and_table, periods, filter.clauses),
                  filter.values);
    auto group = all.end();
    for (Strings names(groups.size()); rows.next();) {
      int column = 0;
      for (std::string& name : names) name = rows.text(column++);
      if (group == all.end() || group->first != names) group = all.try_emplace(names).first;
      for (size_t sum = first; sum < end; ++sum) group->second[sum] += rows.integer(column++);
    }
  };
  read("runs, billing_seconds, cpu_seconds, gpu_seconds, charged FROM totals", runs, no_billing);
  read("no_billing, gpus_unknown FROM marked_totals", no_billing, sum_count);
  return all;
}

/// With --tree each account also has the sums of those below it. With --account and no --by, that
/// account has them all.
Groups rolled_up(Groups own, const Strings& groups, Sql& sql, const Request& request) {
  const bool is_tree = !request["tree"].empty();
  const std::string top = lowercase(request["account"]);
  if (!is_tree && (top.empty() || !request["by"].empty())) return own;
  const auto place = static_cast<size_t>(std::ranges::find(groups, "account") - groups.begin());
  if (place == groups.size()) throw Error("--tree needs 'account' in --by");
  const AccountTree tree = read_account_tree(sql);
  Groups all;
  for (const auto& [names, sums] : own) {
    Strings row = names;
    for (const std::string& account : is_tree ? tree.lineage_of(names[place]) : Strings{top}) {
      row[place] = account;
      add(all[row], sums);
      if (account == top) break;
    }
  }
  return all;
}

void add_notes(const Sums& total, Table& table) {
  const auto run_count = [&](Sum sum) { return counted(static_cast<uint64_t>(total[sum]), "run"); };
  if (total[no_billing] > 0) {
    table.notes.push_back(
        fmt::format("Free, as Slurm recorded a billing of 0: {}. Slurm rounds the sum of "
                    "TRESBillingWeights down; 'steward bill jobs' marks these runs.",
                    run_count(no_billing)));
  }
  if (total[gpus_unknown] > 0) {
    table.notes.push_back(
        fmt::format("GPU hours are unknown for {}, as AccountingStorageTRES lacked gres/gpu. The "
                    "other runs had {}.",
                    run_count(gpus_unknown), hours(total[gpu_seconds])));
  }
}

}  // namespace

Table statement(const Asked& asked) {
  Sql sql = Ledger::open_for_reading(asked.office.directory());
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
  Groups own;
  sql.transaction([&] { own = sums_by(groups, sql, asked); });
  Sums total{};
  for (const auto& [names, sums] : own) add(total, sums);
  for (const auto& [names, sums] : rolled_up(std::move(own), groups, sql, asked.request)) {
    if (sums[runs] != 0 || sums[charged] != 0)
      table.rows.push_back(with_sums(names, sums, currency));
  }
  Strings label(groups.size());
  label[0] = "Total";
  if (table.rows.size() > 1) table.totals = with_sums(std::move(label), total, currency);
  if (table.rows.empty()) table.notes.emplace_back("There are no such charges.");
  add_notes(total, table);
  add_caveats(sql, asked, table);
  return table;
}

}  // namespace steward::billing
