#include "server/feed/finished_jobs.h"

#include "server/feed/follower.h"

namespace steward::feed {

constexpr std::string_view FinishedJobs::kTables = R"(
CREATE TABLE consumers (
  cluster TEXT, name TEXT, earliest INTEGER NOT NULL, followed INTEGER NOT NULL,
  PRIMARY KEY (cluster, name)
) WITHOUT ROWID;

-- The runs that each consumer has handled lately. "end" is 0 for a run that it waits for.
CREATE TABLE consumer_runs (
  consumer TEXT, job_id INTEGER, submit INTEGER, cluster TEXT, "end" INTEGER NOT NULL,
  PRIMARY KEY (consumer, job_id, submit, cluster)
) WITHOUT ROWID;
CREATE INDEX consumer_runs_open ON consumer_runs (consumer, cluster) WHERE "end" = 0;
)";

Registration::Registration(const std::string& name, Factory factory) {
  if (!all().emplace(name, factory).second) throw Error("two consumers have the name {}", name);
}

std::map<std::string, Registration::Factory>& Registration::all() {
  static std::map<std::string, Factory> factories;
  return factories;
}

Store::Values FinishedJobs::key_of(const RunKey& run) const {
  return {options_.name, run.job_id, run.submit, run.cluster};
}

void FinishedJobs::start(UnixTime now) {
  writer_.write([&](Store& store) { start(store, now); });
}

void FinishedJobs::start(Store& store, UnixTime now) const {
  // The update is for a consumer that began while the clock was ahead.
  store.run(
      R"(INSERT INTO consumers VALUES (?1, ?2, ?3, ?3)
         ON CONFLICT (cluster, name) DO UPDATE SET earliest = ?3 WHERE consumers.earliest > ?3)",
      {store.cluster(), options_.name, now - options_.history_seconds});
}

RunConsumer::Position FinishedJobs::begin_round(slurm::Database& /*database*/, UnixTime now) {
  now_ = now;
  Position position;
  writer_.write([&](Store& store) {
    start(store, now);
    const Store::Rows row =
        store.query("SELECT followed, earliest FROM consumers WHERE cluster = ? AND name = ?",
                    {store.cluster(), options_.name});
    row->next();
    position = {row->integer(0), row->integer(1)};
  });
  return position;
}

std::map<RunKey, UnixTime> FinishedJobs::ends_known(Store& store,
                                                    const std::vector<JobRun>& runs) const {
  std::vector<Store::Values> ids;
  ids.reserve(runs.size());
  for (const JobRun& run : runs) ids.push_back({run.job_id});
  std::map<RunKey, UnixTime> ends;
  store.run_for_rows(R"(SELECT job_id, submit, cluster, "end" FROM consumer_runs
                        WHERE consumer = ? AND job_id IN ({}))",
                     {options_.name}, ids, [&](const Store::Cursor& row) {
                       ends[{row.integer(0), row.integer(1), row.text(2)}] = row.integer(3);
                     });
  return ends;
}

void FinishedJobs::on_runs(slurm::Database& database, const std::vector<JobRun>& runs) {
  if (runs.empty()) return;
  writer_.write([&](Store& store) {
    std::map<RunKey, UnixTime> known = ends_known(store, runs);
    std::map<RunKey, UnixTime> changed;
    std::vector<JobRun> finished;
    for (const JobRun& run : runs) {
      const bool is_finished =
          run.end != 0 && (options_.delay_seconds == 0 || run.end <= now_ - options_.delay_seconds);
      const auto [entry, is_new] = known.try_emplace(run.key(), 0);
      if (entry->second != 0 || (!is_new && !is_finished)) continue;
      changed[run.key()] = entry->second = is_finished ? run.end : 0;
      if (is_finished) finished.push_back(run);
    }
    std::vector<Store::Values> rows;
    for (const auto& [run, end] : changed) rows.emplace_back(key_of(run)).emplace_back(end);
    store.run_for_rows(R"(INSERT INTO consumer_runs VALUES {}
        ON CONFLICT (consumer, job_id, submit, cluster) DO UPDATE SET "end" = excluded."end")",
                       {}, rows);
    if (!finished.empty()) options_.handle(finished, store, database);
  });
}

std::set<RunKey> FinishedJobs::open_runs() {
  std::set<RunKey> runs;
  writer_.write([&](Store& store) {
    const Store::Rows rows = store.query(
        R"(SELECT job_id, submit, cluster FROM consumer_runs
           WHERE consumer = ? AND cluster = ? AND "end" = 0)",
        {options_.name, store.cluster()});
    while (rows->next()) runs.insert({rows->integer(0), rows->integer(1), rows->text(2)});
  });
  return runs;
}

void FinishedJobs::on_missing(const std::set<RunKey>& runs) {
  writer_.write([&](Store& store) {
    for (const RunKey& run : runs)
      store.run(
          "DELETE FROM consumer_runs WHERE (consumer, job_id, submit, cluster) = (?, ?, ?, ?)",
          key_of(run));
  });
}

void FinishedJobs::end_round(std::optional<UnixTime> followed) {
  if (followed) {
    writer_.write([&](Store& store) {
      store.run("UPDATE consumers SET followed = ? WHERE cluster = ? AND name = ?",
                {*followed, store.cluster(), options_.name});
      if (std::abs(now_ - last_cleanup_) < 3600) return;
      // No sweep reaches these runs any more. The second day allows for a clock that is set back.
      store.run(R"(DELETE FROM consumer_runs
                   WHERE consumer = ? AND cluster = ? AND "end" BETWEEN 1 AND ?)",
                {options_.name, store.cluster(), *followed - 2 * Follower::kSweepSeconds});
      last_cleanup_ = now_;
    });
  }
  options_.on_round("");
}

}  // namespace steward::feed
