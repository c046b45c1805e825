#include "server/usage/waste_table.h"

#include "server/usage/schema.h"
#include "slurm/api/host_list.h"

namespace steward::usage {
namespace {

constexpr std::array<std::string_view, 5> kGroupColumns{R"("user")", "account", R"("partition")",
                                                        "nodes", "label"};

Waste waste_in(const Store::Cursor& row, int64_t parts) {
  const auto part_of = [&](int column) { return row.integer(column) / parts; };
  return {row.integer(2), part_of(3), part_of(4),   part_of(5),   part_of(6),
          part_of(7),     part_of(8), {part_of(9)}, {part_of(10)}};
}

auto rank_of(const Waste& waste, WasteQuery::Order order) {
  const std::array first{waste.wasted.units, waste.unused_cpu_seconds, waste.unused_gpu_seconds,
                         waste.unused_memory_seconds};
  return std::tuple(first.at(static_cast<size_t>(order)), waste.unused_gpu_seconds,
                    waste.unused_cpu_seconds);
}

constexpr UnixTime kDay = 86400;

struct Period {
  UnixTime since;
  UnixTime before;
  bool has_daily_sums = false;
};

/// The whole days of the query, and the times before and after them.
std::vector<Period> periods_of(const WasteQuery& query) {
  const UnixTime before = query.before == 0 ? INT64_MAX : query.before;
  const UnixTime first = (std::min(query.since, INT64_MAX - kDay) + kDay - 1) / kDay * kDay;
  const UnixTime last = before / kDay * kDay;
  if (first >= last || (query.by != WasteQuery::By::user && query.by != WasteQuery::By::account))
    return {{query.since, before}};
  return {{query.since, first}, {first, last, true}, {last, before}};
}

/// Each row has a name, the number of all runs, and the figures for waste_in().
void scan_sums(Store& store, const RunFilter& filter, const WasteQuery& query,
               const std::function<void(const Store::Cursor&)>& on_row) {
  for (const Period& period : periods_of(query)) {
    RunFilter part = filter;
    part.add(R"("end" >= ?)", {period.since});
    // With both limits, SQLite would read the whole period and not the index of one user.
    const bool prefers_user =
        query.uid && !period.has_daily_sums && period.before - period.since > kDay;
    if (period.before != INT64_MAX)
      part.add(prefers_user ? R"("end" + 0 < ?)" : R"("end" < ?)", {period.before});
    const std::string select = fmt::format(
        R"(SELECT {0}, {1}, sum(runs), sum(cpu_seconds), sum(unused_cpu_seconds), sum(gpu_seconds),
                  sum(unused_gpu_seconds), sum(memory_seconds), sum(unused_memory_seconds),
                  sum(cost), sum(wasted)
           FROM {2} WHERE {3} GROUP BY {0})",
        kGroupColumns.at(static_cast<size_t>(query.by)),
        period.has_daily_sums ? "sum(all_runs)" : "count(*)",
        period.has_daily_sums ? "usage_daily_waste" : "usage_waste", part.clauses);
    store.scan(select, part.values, on_row);
  }
}

}  // namespace

WasteRanking rank_waste(Store& store, RunFilter filter, const WasteQuery& query,
                        const AccountTree& accounts) {
  if (query.uid) filter.add("uid = ?", {*query.uid});
  if (!query.account.empty()) filter.add_accounts(accounts.subtrees_of({lowercase(query.account)}));
  const Coverage coverage = Coverage::read(store);
  WasteRanking ranking{.earliest = coverage.earliest, .latest = coverage.latest};
  const auto keep_worst = [&] {
    std::ranges::sort(
        ranking.rows, [&](const WasteRanking::Row& one, const WasteRanking::Row& other) {
          return std::pair(rank_of(other.waste, query.order), std::string_view(one.name)) <
                 std::pair(rank_of(one.waste, query.order), std::string_view(other.name));
        });
    ranking.rows.resize(std::min(ranking.rows.size(), query.limit));
  };
  // There may be millions of jobs.
  const auto add_row = [&](const std::string& name, const Waste& waste) {
    ranking.rows.push_back({name, waste});
    ++ranking.row_count;
    if (ranking.rows.size() / 2 > query.limit) keep_worst();
  };
  std::map<std::string, Waste> by_name;
  scan_sums(store, filter, query, [&](const Store::Cursor& row) {
    ranking.unmeasured_runs += row.integer(1) - row.integer(2);
    if (row.integer(2) == 0) return;
    ranking.total += waste_in(row, 1);
    if (query.by == WasteQuery::By::job) {
      add_row(row.text(0), waste_in(row, 1));
      return;
    }
    const Strings names =
        query.by == WasteQuery::By::node ? slurm::expand_hosts(row.text(0)) : Strings{row.text(0)};
    for (const std::string& name : names) by_name[name] += waste_in(row, std::ssize(names));
  });
  for (const auto& [name, waste] : by_name) add_row(name, waste);
  keep_worst();
  return ranking;
}

WasteByRun stored_waste(Store& store, std::span<const JobRecord> runs) {
  std::vector<Store::Values> ends;
  ends.reserve(runs.size());
  for (const JobRecord& run : runs) ends.push_back({run.end});
  WasteByRun found;
  store.run_for_rows(
      R"(SELECT job_id, submit, runs, cpu_seconds, unused_cpu_seconds, gpu_seconds, unused_gpu_seconds,
                memory_seconds, unused_memory_seconds, cost, wasted
         FROM usage_waste WHERE cluster = ? AND runs > 0 AND "end" IN ({}))",
      {store.cluster()}, ends, [&](const Store::Cursor& row) {
        found[{row.integer(0), row.integer(1)}] = waste_in(row, 1);
      });
  return found;
}

RecentUses recent_uses(Store& store, UnixTime since) {
  RecentUses found;
  // Unrelated jobs get these names from Slurm. COMPLETED sorts before the other two states.
  const Store::Rows rows = store.query(
      R"(SELECT uid, name, count(*), max(node_mebibytes), max(seconds), max(busy_millicpus),
                min(had_only_idle_gpus)
         FROM usage_waste
         WHERE cluster = ? AND "end" >= ? AND length(name) <= ?
           AND name NOT IN ('wrap', 'sbatch', 'bash', 'sh', 'zsh', 'interactive', 'STDIN')
           AND (state = 'COMPLETED' AND runs = 1 OR state IN ('OUT_OF_MEMORY', 'TIMEOUT'))
         GROUP BY uid, name
         HAVING count(*) >= 3 AND max(state) = 'COMPLETED'
         ORDER BY max("end") DESC LIMIT ?)",
      {store.cluster(), since, int64_t{RecentUses::kLongestName},
       int64_t{RecentUses::kMostEntries}});
  while (rows->next())
    found.by_user_and_name[{rows->integer(0), rows->text(1)}] = {
        static_cast<uint64_t>(rows->integer(2)), static_cast<uint64_t>(rows->integer(3)),
        rows->integer(4), static_cast<double>(rows->integer(5)) / 1000, rows->integer(6) != 0};
  return found;
}

}  // namespace steward::usage
