#include "server/portal/jobs/past_jobs.h"

#include <fmt/core.h>

namespace steward::portal {
namespace {

constexpr std::string_view kSelectRuns =
    R"(SELECT job_id, submit, "end", uid, account, family, part, is_array, "user", "partition", name,
              state, start, seconds, nodes, node_count, cpus, gpus, memory
       FROM portal_jobs WHERE cluster = ?)";

Store::Values row_for(const std::string& cluster, const JobRun& run) {
  constexpr size_t kLongestName = 200;
  const bool is_array = run.array_job_id != 0;
  return {cluster,
          run.job_id,
          run.submit,
          run.end,
          run.uid,
          run.account,
          is_array ? run.array_job_id : run.het_job_id,
          is_array ? run.array_task_id : run.het_job_offset,
          int64_t{is_array},
          run.user,
          run.partition,
          std::string(truncate(run.name, kLongestName)),
          run.state,
          run.start,
          run.billed_seconds(),
          run.start == 0 ? "" : run.node_list,
          run.nodes,
          run.cpus,
          run.gpus,
          run.memory};
}

JobRecord record_in(const Store::Cursor& row) {
  const auto id_in = [&](int column) { return static_cast<uint32_t>(row.integer(column)); };
  JobRecord job{.id = id_in(0),
                .name = row.text(10),
                .uid = id_in(3),
                .user = row.text(8),
                .account = row.text(4),
                .partition = row.text(9),
                .phase = JobRecord::Phase::ended,
                .state = row.text(11),
                .submit = row.integer(1),
                .start = row.integer(12),
                .end = row.integer(2),
                .seconds_used = row.integer(13),
                .nodes = row.text(14),
                .node_count = id_in(15),
                .cpus = id_in(16),
                .gpus = id_in(17),
                .memory = static_cast<uint64_t>(row.integer(18))};
  if (row.integer(7) == 0) {
    job.het_id = id_in(5);
    job.het_offset = id_in(6);
  } else {
    job.array_id = id_in(5);
    if (row.integer(6) >= 0) job.tasks = TaskSet({id_in(6)});
  }
  return job;
}

// A database uses a partial index only if the query repeats its condition.
constexpr const char* kInFamily = "family <> 0 AND family = ?";

/// Runs that one index gives in the order of their ends.
struct Stream {
  std::string condition;
  Store::Values values;
};

/// A page may end at any run that has been read, so no stream has a run that the viewer may not
/// see.
Stream only_visible(Stream stream, const server::Visibility& viewer) {
  if (viewer.shows_past_jobs) return stream;
  // With `+ 0`, the database does not choose an index for it.
  stream.condition += fmt::format(" AND (uid + 0 = ? OR account IN ({}))",
                                  join(Strings(viewer.coordinated.size() + 1, "?"), ", "));
  stream.values.insert(stream.values.end(), {viewer.own_uid.value_or(UINT32_MAX), Store::Value()});
  stream.values.insert(stream.values.end(), viewer.coordinated.begin(), viewer.coordinated.end());
  return stream;
}

std::vector<Stream> streams_for(const JobSearch& search) {
  constexpr size_t kMostStreams = 50;
  const server::Visibility& viewer = search.visibility;
  if (search.family != 0) return {only_visible({kInFamily, {search.family}}, viewer)};
  if (search.uid && (viewer.shows_past_jobs || search.uid == viewer.own_uid))
    return {{"uid = ?", {*search.uid}}};
  std::vector<Stream> streams;
  if (!viewer.shows_past_jobs)
    streams.push_back({"uid = ?", {viewer.own_uid.value_or(UINT32_MAX)}});
  for (const std::string& account :
       search.accounts.empty() && !viewer.shows_past_jobs ? viewer.coordinated : search.accounts) {
    if (viewer.shows_past_jobs || contains(viewer.coordinated, account))
      streams.push_back({"account = ?", {account}});
  }
  if (streams.empty() || streams.size() > kMostStreams) return {only_visible({"true"}, viewer)};
  return streams;
}

struct Batch {
  std::map<HistoryPlace, JobRecord, std::greater<>> matches;
  /// Every stream has been read down to here. Nullopt if all have ended.
  std::optional<HistoryPlace> reached;
};

void read_stream(Store& store, const Stream& stream, const HistoryQuery& query, JobSearch& search,
                 Batch& batch) {
  const auto& [end, id, submit] = query.before;
  Store::Values values{
      store.cluster(), query.since, end, id, submit, static_cast<int64_t>(query.limit)};
  values.insert(values.begin() + 1, stream.values.begin(), stream.values.end());
  const Store::Rows row =
      store.query(fmt::format(R"({} AND {} AND "end" >= ? AND ("end", job_id, submit) < (?, ?, ?)
                     ORDER BY "end" DESC, job_id DESC, submit DESC LIMIT ?)",
                              kSelectRuns, stream.condition),
                  values);
  for (size_t count = 1; row->next(); ++count) {
    JobRecord job = record_in(*row);
    const HistoryPlace place(job.end, job.id, job.submit);
    if (count == query.limit) batch.reached = std::max(batch.reached, std::optional(place));
    if (search.matches(job)) batch.matches.emplace(place, std::move(job));
  }
}

}  // namespace

void store_past_jobs(Store& store, std::span<const JobRun> runs) {
  // PostgreSQL refuses a statement that has the same key twice.
  std::map<RunKey, Store::Values> by_key;
  for (const JobRun& run : runs) by_key[run.key()] = row_for(store.cluster(), run);
  std::vector<Store::Values> rows;
  rows.reserve(by_key.size());
  for (auto& [key, row] : by_key) rows.push_back(std::move(row));
  store.run_for_rows(R"(INSERT INTO portal_jobs VALUES {} ON CONFLICT (cluster, job_id, submit)
      DO UPDATE SET "end" = excluded."end", state = excluded.state, seconds = excluded.seconds
      WHERE (portal_jobs."end", portal_jobs.state) <> (excluded."end", excluded.state))",
                     {}, rows);
}

void remove_past_jobs(Store& store, UnixTime before) {
  store.run(R"(DELETE FROM portal_jobs WHERE (cluster, job_id, submit) IN (
                 SELECT cluster, job_id, submit FROM portal_jobs WHERE cluster = ? AND "end" < ?
                 LIMIT 5000))",
            {store.cluster(), before});
}

std::vector<JobRecord> past_runs_of(Store& store, uint32_t id) {
  std::vector<JobRecord> runs;
  // Without the order, SQLite reads the whole table and not the index of families.
  for (const std::string& condition :
       Strings{"job_id = ? AND family <> job_id", fmt::format(R"({} ORDER BY "end")", kInFamily)}) {
    const Store::Rows row =
        store.query(fmt::format("{} AND {}", kSelectRuns, condition), {store.cluster(), id});
    while (row->next()) runs.push_back(record_in(*row));
  }
  return runs;
}

HistoryPage search_past_jobs(Store& store, JobSearch& search, const HistoryQuery& query) {
  constexpr size_t kRowsInABatch = 2000;
  const Clock::time_point deadline = Clock::now() + query.time_allowed;
  const std::vector<Stream> streams = streams_for(search);
  HistoryPage page;
  for (HistoryQuery part{query.before, query.since, query.limit + 1};;
       part.limit = std::max(part.limit, kRowsInABatch / streams.size())) {
    Batch batch;
    for (const Stream& stream : streams) read_stream(store, stream, part, search, batch);
    for (auto& [place, job] : batch.matches) {
      if (place < batch.reached) break;
      if (page.runs.size() == query.limit) {
        const JobRecord& last = page.runs.back();
        page.next = {last.end, last.id, last.submit};
        return page;
      }
      page.runs.push_back(std::move(job));
    }
    page.next = batch.reached;
    if (!page.next || Clock::now() >= deadline) return page;
    part.before = *page.next;
  }
}

}  // namespace steward::portal
