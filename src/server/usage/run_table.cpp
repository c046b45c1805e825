#include "server/usage/run_table.h"

#include <cmath>

#include "core/model/measurement_format.h"

namespace steward::usage {
namespace {

int64_t longest_idle_seconds(const std::optional<Measurement>& measured) {
  double longest = 0;
  for (const Resource resource : {Resource::cpus, Resource::gpus}) {
    for (const Span& span : measured ? measured->idle(resource) : IdleSpans())
      longest = std::max(longest, span.seconds());
  }
  return static_cast<int64_t>(longest);
}

/// A statement that adds one row of usage_waste to the sums of its day, or subtracts it.
std::string daily_change(int sign) {
  Strings values{std::to_string(sign)};
  Strings changes{"all_runs = sums.all_runs + excluded.all_runs"};
  for (const char* sum :
       {"runs", "cpu_seconds", "unused_cpu_seconds", "gpu_seconds", "unused_gpu_seconds",
        "memory_seconds", "unused_memory_seconds", "cost", "wasted"}) {
    values.push_back(fmt::format("{} * {}", sign, sum));
    changes.push_back(fmt::format("{0} = sums.{0} + excluded.{0}", sum));
  }
  return fmt::format(R"(INSERT INTO usage_daily_waste AS sums
      SELECT cluster, "end" / 86400 * 86400, account, uid, "user", {} FROM usage_waste
      WHERE (cluster, "end", job_id, submit) = (?, ?, ?, ?)
      ON CONFLICT (cluster, "end", account, uid, "user") DO UPDATE SET {})",
                     join(values, ", "), join(changes, ", "));
}

void store_waste(Store& store, const RunToStore& finished) {
  const JobRecord& job = finished.run.record;
  const Waste& waste = finished.waste;
  const Measurement used = finished.run.measurement.value_or(Measurement());
  const double busy_cpus = used.total.cpu_seconds.value_or(0) /
                           static_cast<double>(std::max<int64_t>(job.seconds_used, 1));
  static const std::string kSubtract = daily_change(-1);
  static const std::string kAdd = daily_change(1);
  const Store::Values key{store.cluster(), job.end, job.id, job.submit};
  store.run(kSubtract, key);
  store.run(R"(DELETE FROM usage_waste WHERE (cluster, "end", job_id, submit) = (?, ?, ?, ?))",
            key);
  const std::array<Store::Values, 1> row{
      {{store.cluster(),
        job.end,
        job.id,
        job.submit,
        job.label(),
        job.uid,
        job.user,
        job.account,
        job.partition,
        job.nodes,
        job.name,
        job.state,
        waste.runs,
        waste.cpu_seconds,
        waste.unused_cpu_seconds,
        waste.gpu_seconds,
        waste.unused_gpu_seconds,
        waste.memory_seconds,
        waste.unused_memory_seconds,
        waste.cost.units,
        waste.wasted.units,
        job.seconds_used,
        static_cast<int64_t>((used.fullest_node.amount >> 20) + 1),
        static_cast<int64_t>(std::llround(busy_cpus * 1000)),
        int64_t{used.has_all_gpus && used.all_gpus.is_idle()}}}};
  store.run_for_rows("INSERT INTO usage_waste VALUES {}", {}, row);
  store.run(kAdd, key);
}

}  // namespace

void store_run(Store& store, const RunToStore& finished) {
  const JobRecord& job = finished.run.record;
  const std::string text = serialized(finished.run);
  store.run(R"(INSERT INTO usage_runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
               ON CONFLICT (cluster, job_id, submit) DO UPDATE
               SET "end" = excluded."end", idle_seconds = excluded.idle_seconds,
                   is_settled = excluded.is_settled, run = excluded.run)",
            {store.cluster(), job.id, job.submit, job.end, job.array_id, job.uid, job.account,
             longest_idle_seconds(finished.run.measurement), int64_t{finished.is_settled}, text});
  if (job.start != 0) store_waste(store, finished);

  // Two series fit into one of SQLite's pages.
  const auto room = static_cast<size_t>(std::clamp<int64_t>(3000 - std::ssize(text), 800, 1900));
  if (const std::string series = finished.series.packed(room); !series.empty())
    store.run(R"(INSERT INTO usage_series VALUES (?, ?, ?, ?, ?)
                 ON CONFLICT (cluster, job_id, submit) DO UPDATE SET series = excluded.series)",
              {store.cluster(), job.id, job.submit, job.end, series});
}

std::multimap<uint32_t, StoredRun> stored_runs_of(Store& store, const std::set<uint32_t>& job_ids) {
  const std::vector<Store::Values> ids = rows_of_ids(job_ids);
  std::multimap<uint32_t, StoredRun> runs;
  store.run_for_rows(
      R"(SELECT job_id, submit, "end", is_settled FROM usage_runs WHERE cluster = ? AND job_id IN ({}))",
      {store.cluster()}, ids, [&](const Store::Cursor& row) {
        runs.emplace(row.integer(0),
                     StoredRun{row.integer(1), row.integer(2), row.integer(3) != 0});
      });
  return runs;
}

bool write_runs(Store& store, RunFilter filter, const RunQuery& query, std::string& page) {
  const std::string select = fmt::format(
      R"(SELECT run, {}, "end", job_id FROM usage_runs WHERE )",
      query.wants_series
          ? R"((SELECT series FROM usage_series AS s WHERE (s.cluster, s.job_id, s.submit)
                               = (usage_runs.cluster, usage_runs.job_id, usage_runs.submit)))"
          : "''");
  const auto append = [&](const Store::Cursor& row) {
    page += RunPage::run_line(row.text(0), row.text(1));
  };
  if (!query.job_ids.empty()) {
    store.run_for_rows(select + filter.clauses + " AND job_id IN ({})", filter.values,
                       rows_of_ids(query.job_ids), append);
    return false;
  }
  // A database uses a partial index only if the query repeats its condition.
  if (query.array_id != 0) filter.add("array_id <> 0 AND array_id = ?", {query.array_id});
  if (query.uid) filter.add("uid = ?", {*query.uid});
  if (query.idle_seconds > 0)
    filter.add("idle_seconds > 0 AND idle_seconds >= ?", {query.idle_seconds});
  filter.add(R"(("end", job_id) > (?, ?))", {query.since, query.after_job_id});
  // A page does not end between two runs of one job that ended in the same second.
  constexpr size_t kSpareRows = 16;
  const size_t size = std::min(query.page_size, RunQuery::kRunsOnAPage);
  filter.values.emplace_back(static_cast<int64_t>(size + kSpareRows));
  const Store::Rows rows =
      store.query(select + filter.clauses + R"( ORDER BY "end", job_id LIMIT ?)", filter.values);
  std::pair<int64_t, int64_t> last;
  for (size_t count = 0; rows->next(); ++count) {
    const std::pair place(rows->integer(2), rows->integer(3));
    if (std::exchange(last, place) != place && count >= size) return true;
    append(*rows);
  }
  return false;
}

std::optional<uint32_t> owner_of_array(Store& store, uint32_t array_id) {
  const Store::Rows row = store.query(
      R"(SELECT uid FROM usage_runs WHERE cluster = ? AND array_id <> 0 AND array_id = ?
         ORDER BY "end" DESC LIMIT 1)",
      {store.cluster(), array_id});
  return row->next() ? std::optional(static_cast<uint32_t>(row->integer(0))) : std::nullopt;
}

bool remove_old_series(Store& store, UnixTime ended_before) {
  const Store::Values values{store.cluster(), ended_before};
  store.run(R"(DELETE FROM usage_series WHERE (cluster, job_id, submit) IN (
                 SELECT cluster, job_id, submit FROM usage_series WHERE cluster = ? AND "end" < ?
                 LIMIT 2000))",
            values);
  return store.integer(R"(SELECT 1 FROM usage_series WHERE cluster = ? AND "end" < ? LIMIT 1)",
                       values) != 0;
}

}  // namespace steward::usage
