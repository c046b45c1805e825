#include "server/usage/waste_table.h"

#include "server/usage/schema.h"
#include "slurm/client/nodes.h"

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

}  // namespace

WasteRanking rank_waste(Store& store, RunFilter filter, const WasteQuery& query,
                        const AccountTree& accounts) {
  filter.add(R"("end" >= ?)", {query.since});
  if (query.before != 0) filter.add(R"("end" < ?)", {query.before});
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
  std::map<std::string, Waste> by_node;
  const std::string select = fmt::format(
      R"(SELECT {0}, count(*), sum(runs), sum(cpu_seconds), sum(unused_cpu_seconds), sum(gpu_seconds),
                sum(unused_gpu_seconds), sum(memory_seconds), sum(unused_memory_seconds), sum(cost),
                sum(wasted)
         FROM usage_waste WHERE {1} GROUP BY {0})",
      kGroupColumns.at(static_cast<size_t>(query.by)), filter.clauses);
  store.scan(select, filter.values, [&](const Store::Cursor& row) {
    ranking.unmeasured_runs += row.integer(1) - row.integer(2);
    if (row.integer(2) == 0) return;
    ranking.total += waste_in(row, 1);
    if (query.by != WasteQuery::By::node) {
      add_row(row.text(0), waste_in(row, 1));
      return;
    }
    const Strings names = slurm::expand_hosts(row.text(0));
    for (const std::string& name : names) by_node[name] += waste_in(row, std::ssize(names));
  });
  for (const auto& [name, waste] : by_node) add_row(name, waste);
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
