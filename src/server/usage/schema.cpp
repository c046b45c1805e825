#include "server/usage/schema.h"

namespace steward::usage {
namespace {

constexpr const char* kUsageTables = R"(
CREATE TABLE usage_coverage (
  cluster TEXT PRIMARY KEY, earliest INTEGER NOT NULL, latest INTEGER NOT NULL
) WITHOUT ROWID;

-- What agents have sent, until the run is recorded with all of its nodes.
CREATE TABLE usage_reports (
  cluster TEXT NOT NULL, job_id INTEGER NOT NULL, node TEXT NOT NULL, began INTEGER NOT NULL,
  received INTEGER NOT NULL, is_final INTEGER NOT NULL, is_new INTEGER NOT NULL,
  report TEXT NOT NULL,
  PRIMARY KEY (cluster, job_id, node, began)
);
CREATE INDEX usage_reports_new ON usage_reports (cluster, received) WHERE is_new = 1;

-- Every finished run. is_settled is 0 while a late report could still change it.
CREATE TABLE usage_runs (
  cluster TEXT NOT NULL, job_id INTEGER NOT NULL, submit INTEGER NOT NULL, "end" INTEGER NOT NULL,
  array_id INTEGER NOT NULL, uid INTEGER NOT NULL, account TEXT NOT NULL,
  idle_seconds INTEGER NOT NULL, is_settled INTEGER NOT NULL, run TEXT NOT NULL,
  PRIMARY KEY (cluster, job_id, submit)
);
CREATE INDEX usage_runs_of_user ON usage_runs (cluster, uid, "end", job_id);
CREATE INDEX usage_runs_of_array ON usage_runs (cluster, array_id, "end", job_id)
  WHERE array_id > 0;
CREATE INDEX usage_runs_idle ON usage_runs (cluster, "end", job_id, idle_seconds)
  WHERE idle_seconds > 0;

CREATE TABLE usage_series (
  cluster TEXT NOT NULL, job_id INTEGER NOT NULL, submit INTEGER NOT NULL, "end" INTEGER NOT NULL,
  series TEXT NOT NULL,
  PRIMARY KEY (cluster, job_id, submit)
);
CREATE INDEX usage_series_by_end ON usage_series (cluster, "end");

-- A short row for each run that started, for sums over a period. `runs` is 0 if it is not measured.
CREATE TABLE usage_waste (
  cluster TEXT, "end" INTEGER, job_id INTEGER, submit INTEGER,
  label TEXT NOT NULL, uid INTEGER NOT NULL, "user" TEXT NOT NULL, account TEXT NOT NULL,
  "partition" TEXT NOT NULL, nodes TEXT NOT NULL, name TEXT NOT NULL, state TEXT NOT NULL,
  runs INTEGER NOT NULL, cpu_seconds INTEGER NOT NULL, unused_cpu_seconds INTEGER NOT NULL,
  gpu_seconds INTEGER NOT NULL, unused_gpu_seconds INTEGER NOT NULL,
  memory_seconds INTEGER NOT NULL, unused_memory_seconds INTEGER NOT NULL,
  cost INTEGER NOT NULL, wasted INTEGER NOT NULL,
  seconds INTEGER NOT NULL, node_mebibytes INTEGER NOT NULL, busy_millicpus INTEGER NOT NULL,
  had_only_idle_gpus INTEGER NOT NULL,
  PRIMARY KEY (cluster, "end", job_id, submit)
) WITHOUT ROWID;
)";

constexpr const char* kBetterIndexes = R"(
CREATE INDEX usage_waste_of_user ON usage_waste (cluster, uid, "end");
-- For `array_id > 0`, SQLite reads that whole range and not one array.
DROP INDEX usage_runs_of_array;
CREATE INDEX usage_runs_of_array ON usage_runs (cluster, array_id, "end", job_id)
  WHERE array_id <> 0;
)";

constexpr const char* kDailyWaste = R"(
-- The sums of usage_waste for each day in UTC. Here `end` is the first second of that day.
CREATE TABLE usage_daily_waste (
  cluster TEXT, "end" INTEGER, account TEXT, uid INTEGER, "user" TEXT, all_runs INTEGER NOT NULL,
  runs INTEGER NOT NULL, cpu_seconds INTEGER NOT NULL, unused_cpu_seconds INTEGER NOT NULL,
  gpu_seconds INTEGER NOT NULL, unused_gpu_seconds INTEGER NOT NULL,
  memory_seconds INTEGER NOT NULL, unused_memory_seconds INTEGER NOT NULL,
  cost INTEGER NOT NULL, wasted INTEGER NOT NULL,
  PRIMARY KEY (cluster, "end", account, uid, "user")
) WITHOUT ROWID;
INSERT INTO usage_daily_waste
  SELECT cluster, "end" / 86400 * 86400, account, uid, "user", count(*), sum(runs),
         sum(cpu_seconds), sum(unused_cpu_seconds), sum(gpu_seconds), sum(unused_gpu_seconds),
         sum(memory_seconds), sum(unused_memory_seconds), sum(cost), sum(wasted)
  FROM usage_waste GROUP BY 1, 2, 3, 4, 5;
)";

}  // namespace

const Schema& usage_schema() {
  static const Schema kSchema{.name = "usage",
                              .file = "usage.db",
                              .application_id = 0x53747755,  // "StwU"
                              .is_durable = true,
                              .tables = {"usage_coverage", "usage_reports", "usage_runs",
                                         "usage_series", "usage_waste", "usage_daily_waste"},
                              .steps = {{kUsageTables}, {kBetterIndexes}, {kDailyWaste}}};
  return kSchema;
}

Coverage Coverage::read(Store& store) {
  const Store::Rows row = store.query(
      "SELECT earliest, latest FROM usage_coverage WHERE cluster = ?", {store.cluster()});
  return row->next() ? Coverage{row->integer(0), row->integer(1)} : Coverage();
}

void Coverage::begin(Store& store, UnixTime now) {
  // The update is for a start at which the clock was ahead.
  store.run(R"(INSERT INTO usage_coverage VALUES (?1, ?2, ?2) ON CONFLICT (cluster)
               DO UPDATE SET earliest = ?2, latest = ?2 WHERE usage_coverage.earliest > ?2)",
            {store.cluster(), now});
}

void Coverage::advance(Store& store, UnixTime latest) {
  store.run("UPDATE usage_coverage SET latest = ?2 WHERE cluster = ?1 AND earliest <= ?2",
            {store.cluster(), latest});
}

}  // namespace steward::usage
