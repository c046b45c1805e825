#include "server/billing/ledger/totals.h"

#include "server/billing/ledger/filter.h"
#include "server/billing/ledger/periods.h"

namespace steward::billing {
namespace {

/// The first ones are the members of Totals, in order.
constexpr std::array<std::string_view, 9> kSums{"runs",         "billing_seconds", "cpu_seconds",
                                                "gpu_seconds",  "charged",         "no_billing",
                                                "gpus_unknown", "grants",          "granted"};
constexpr size_t kSumsInTotals = 7;
using Sums = std::array<int64_t, kSums.size()>;

Sums sums_of(const Entry& entry) {
  using enum Entry::Kind;
  if (entry.kind == grant) return {0, 0, 0, 0, 0, 0, 0, 1, entry.booked.units};
  const JobRun& run = entry.run;
  const int64_t runs = entry.kind == reversal ? -1 : int64_t{entry.kind <= correction};
  const int64_t seconds = runs * run.billed_seconds();
  return {runs,
          seconds * run.billing,
          seconds * run.cpus,
          seconds * run.gpus,
          entry.booked.units,
          run.has_no_billing() ? runs : 0,
          seconds == 0 ? 0 : runs * run.gpus_unknown};
}

std::string statement_that_adds() {
  Strings changes;
  for (const std::string_view sum : kSums)
    changes.push_back(fmt::format("{0} = totals.{0} + excluded.{0}", sum));
  return R"(INSERT INTO totals VALUES {}
            ON CONFLICT (period, account, uid, "user", partition, qos, cluster) DO UPDATE SET )" +
         join(changes, ", ");
}

std::vector<SignedPeriod> periods_of(Store& store, const Selection& selection, bool by_month) {
  if (!by_month && !selection.from && !selection.to) return {{0, 1}};
  const auto month_of = [&](std::string_view query) {
    return Day{static_cast<int>(store.integer(query) / 100 * 100 + 1)};
  };
  const Day oldest = month_of("SELECT min(period) FROM totals WHERE period > 0");
  if (oldest.number == 1) return {};
  return periods_for({selection.first_day(), selection.last_day()},
                     {oldest, month_of("SELECT max(period) FROM totals").last_of_month()},
                     by_month);
}

/// The query for one period, which is its last parameter. The month is not among its columns.
std::string query_for_period(const Store& store, const std::vector<GroupBy>& groups,
                             const Filter& filter) {
  Strings names;
  for (const GroupBy group : groups) {
    if (group != GroupBy::month)
      names.push_back(fmt::format(R"("{}")", kGroupNames.at(static_cast<size_t>(group))));
  }
  // A server should send few rows. SQLite would sort for GROUP BY, which is slower than our adding.
  const bool adds_up = store.engine() == Store::Engine::postgres;
  Strings columns = names;
  for (const std::string_view sum : std::span(kSums).first(kSumsInTotals))
    columns.push_back(adds_up ? fmt::format("sum({})", sum) : std::string(sum));
  return fmt::format("SELECT {} FROM totals WHERE {} AND period = ?{}", join(columns, ", "),
                     filter.clauses,
                     adds_up && !names.empty() ? " GROUP BY " + join(names, ", ") : "");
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

Totals Totals::operator-() const {
  return {-runs,    -billing_seconds,      -cpu_seconds,           -gpu_seconds,
          -charged, -runs_without_billing, -runs_with_unknown_gpus};
}

Strings with_usage(Strings cells, const Totals& totals) {
  cells.insert(cells.end(),
               {std::to_string(totals.runs), hours_text(totals.billing_seconds),
                hours_text(totals.cpu_seconds),
                totals.runs_with_unknown_gpus > 0 ? "" : hours_text(totals.gpu_seconds)});
  return cells;
}

std::string hours_text(int64_t seconds) {
  return decimal_text((seconds + (seconds < 0 ? -18 : 18)) / 36, 2, 2);
}

void add_to_totals(Store& store, std::span<const Entry> entries) {
  // The rows are written in the order of their keys, so two clusters cannot deadlock.
  using Key = std::tuple<int64_t, std::string_view, int64_t, std::string_view, std::string_view,
                         std::string_view, std::string_view>;
  std::map<Key, Sums> changes;
  for (const Entry& entry : entries) {
    const JobRun& run = entry.run;
    const Sums more = sums_of(entry);
    for (const int64_t period : periods_with(Day::of(run.end))) {
      Sums& sums =
          changes[{period, run.account, run.uid, run.user, run.partition, run.qos, run.cluster}];
      std::ranges::transform(sums, more, sums.begin(), std::plus());
    }
  }
  std::vector<Store::Values> rows;
  static const std::string kAdd = statement_that_adds();
  for (const auto& [key, sums] : changes) {
    using std::string;
    const auto& [period, account, uid, user, partition, qos, cluster] = key;
    rows.push_back({period, string(account), uid, string(user), string(partition), string(qos),
                    string(cluster)});
    rows.back().insert(rows.back().end(), sums.begin(), sums.end());
    if (rows.size() == Store::kRowsAtOnce) store.run_for_rows(kAdd, {}, std::exchange(rows, {}));
  }
  store.run_for_rows(kAdd, {}, rows);
}

GroupedTotals totals_by(Store& store, const std::vector<GroupBy>& groups,
                        const Selection& selection) {
  Filter filter = Filter::of(store, selection);
  const std::string query = query_for_period(store, groups, filter);
  filter.values.emplace_back();

  GroupedTotals all;
  auto group = all.end();
  Strings names(groups.size());
  for (const SignedPeriod& each : periods_of(store, selection, contains(groups, GroupBy::month))) {
    const std::string month = fmt::format("{}-{:02}", each.period / 10000, each.period / 100 % 100);
    filter.values.back() = each.period;
    for (const Store::Rows row = store.query(query, filter.values); row->next();) {
      int column = 0;
      for (size_t index = 0; index < groups.size(); ++index)
        names[index] = groups[index] == GroupBy::month ? month : row->text(column++);
      if (group == all.end() || group->first != names) group = all.try_emplace(names).first;
      const auto next = [&] { return each.sign * row->integer(column++); };
      group->second += Totals{next(), next(), next(), next(), {next()}, next(), next()};
    }
  }
  return all;
}

std::map<Day, Money> daily_charges(Store& store, const Selection& selection) {
  const Filter filter = Filter::of(store, selection);
  std::vector<Store::Values> days;
  for (Day day = selection.first_day(); day <= selection.last_day(); day = day.next())
    days.push_back({int64_t{day.number}});
  std::map<Day, Money> charges;
  store.run_for_rows("SELECT period, sum(charged) FROM totals WHERE " + filter.clauses +
                         " AND period IN ({}) GROUP BY period",
                     filter.values, days, [&](const Store::Cursor& row) {
                       charges[{static_cast<int>(row.integer(0))}] = {row.integer(1)};
                     });
  return charges;
}

bool has_entries_for(Store& store, const std::string& account) {
  return store.integer("SELECT 1 FROM totals WHERE period = 0 AND account = ? LIMIT 1",
                       {account}) != 0;
}

int64_t charged_run_count(Store& store) {
  return store.integer("SELECT sum(runs) FROM totals WHERE period = 0 AND cluster = ?",
                       {store.cluster()});
}

}  // namespace steward::billing
