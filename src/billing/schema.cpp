#include "billing/schema.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"

namespace steward::billing {
namespace {

constexpr int64_t kApplicationId = 0x53747764;  // "Stwd"

constexpr std::string_view kVersion1 = R"(
CREATE TABLE marks (name TEXT PRIMARY KEY, value ANY) STRICT, WITHOUT ROWID;

-- Amounts and factors are in millionths, prices in billionths, times in Unix seconds.
CREATE TABLE entries (
  id INTEGER PRIMARY KEY,
  kind TEXT NOT NULL,         -- charge, reversal, correction, refund, adjustment or grant
  revision INTEGER,           -- 0 for a run's charge, then counting its reversals and corrections
  recorded INTEGER NOT NULL,
  day INTEGER NOT NULL,       -- of "end", as 20260331
  amount INTEGER NOT NULL,    -- what the account owes for it; for a grant, what it gets
  reason TEXT NOT NULL, author TEXT NOT NULL,
  factor INTEGER NOT NULL, assumed INTEGER NOT NULL, price INTEGER NOT NULL,
  seconds INTEGER NOT NULL,   -- billed
  job_id INTEGER NOT NULL, submit INTEGER NOT NULL, start INTEGER NOT NULL,
  "end" INTEGER NOT NULL,     -- for what an administrator entered, when they did
  suspended INTEGER NOT NULL, uid INTEGER NOT NULL, priority INTEGER NOT NULL,
  array_job_id INTEGER NOT NULL, array_task_id INTEGER NOT NULL,
  het_job_id INTEGER NOT NULL, het_job_offset INTEGER NOT NULL,
  billing INTEGER NOT NULL, cpus INTEGER NOT NULL, memory INTEGER NOT NULL,
  gpus INTEGER NOT NULL, nodes INTEGER NOT NULL,
  user TEXT NOT NULL, account TEXT NOT NULL, partition TEXT NOT NULL, qos TEXT NOT NULL,
  name TEXT NOT NULL, state TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX entries_once ON entries (job_id, submit, revision);
CREATE INDEX entries_by_end ON entries ("end");
CREATE INDEX entries_by_uid ON entries (uid, "end");
CREATE INDEX entries_by_account ON entries (account, "end");
CREATE INDEX entries_but_charges ON entries ("end") WHERE kind <> 'charge';
CREATE TRIGGER entries_never_change BEFORE UPDATE ON entries
  BEGIN SELECT raise(ABORT, 'an entry cannot be changed'); END;
CREATE TRIGGER entries_never_go BEFORE DELETE ON entries
  BEGIN SELECT raise(ABORT, 'an entry cannot be removed'); END;

-- Sums of the entries, so that no statement has to read them.
CREATE TABLE totals (
  period INTEGER,             -- a day as 20260331, a month as 20260300, or 0 for all time
  account TEXT, uid INTEGER, user TEXT, partition TEXT, qos TEXT,
  runs INTEGER, billing_seconds INTEGER, cpu_seconds INTEGER, gpu_seconds INTEGER,
  charged INTEGER, grants INTEGER, granted INTEGER,
  PRIMARY KEY (period, account, uid, user, partition, qos)
) STRICT, WITHOUT ROWID;
CREATE TRIGGER entries_add_up AFTER INSERT ON entries BEGIN
  INSERT INTO totals
    SELECT period, new.account, new.uid, new.user, new.partition, new.qos, runs,
      runs * new.seconds * new.billing, runs * new.seconds * new.cpus,
      runs * new.seconds * new.gpus, (1 - grants) * new.amount, grants, grants * new.amount
    FROM (SELECT new.day AS period UNION ALL SELECT new.day / 100 * 100 UNION ALL SELECT 0),
      (SELECT new.kind = 'grant' AS grants,
        (new.kind IN ('charge', 'correction')) - (new.kind = 'reversal') AS runs)
    WHERE true
  ON CONFLICT DO UPDATE SET runs = runs + excluded.runs,
    billing_seconds = billing_seconds + excluded.billing_seconds,
    cpu_seconds = cpu_seconds + excluded.cpu_seconds,
    gpu_seconds = gpu_seconds + excluded.gpu_seconds, charged = charged + excluded.charged,
    grants = grants + excluded.grants, granted = granted + excluded.granted;
END;

-- Runs that were seen to start and not yet to end, with the terms that they started on.
CREATE TABLE open_runs (
  job_id INTEGER, submit INTEGER, factor INTEGER, assumed INTEGER, price INTEGER,
  PRIMARY KEY (job_id, submit)
) STRICT, WITHOUT ROWID;

-- Spans of time in which a QOS was watched, and had this factor.
CREATE TABLE usage_factors (
  id INTEGER PRIMARY KEY, qos TEXT, factor INTEGER, first_seen INTEGER, last_seen INTEGER
) STRICT;
CREATE INDEX usage_factors_by_qos ON usage_factors (qos);

CREATE TABLE outbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT, is_end INTEGER, message_id TEXT, type TEXT, body TEXT
) STRICT;
CREATE INDEX outbox_by_lane ON outbox (is_end);
)";

int64_t version_of(Sql& sql, size_t newest) {
  const int64_t version = sql.integer("PRAGMA user_version");
  const bool is_empty = version == 0 && sql.integer("SELECT count(*) FROM sqlite_schema") == 0;
  if (!is_empty && sql.integer("PRAGMA application_id") != kApplicationId)
    throw Error("{} is a database, but not a ledger", sql.path());
  if (version < 0 || std::cmp_greater(version, newest)) {
    throw Error("{} is a ledger of version {}, from a newer Steward; this one knows up to {}",
                sql.path(), version, newest);
  }
  return version;
}

}  // namespace

std::span<const std::string_view> schema_steps() {
  static constexpr std::array kSteps{kVersion1};
  return kSteps;
}

void migrate(Sql& sql, std::span<const std::string_view> steps) {
  const int64_t version = version_of(sql, steps.size());
  if (std::cmp_equal(version, steps.size())) return;
  if (version > 0) {
    const std::string copy = fmt::format("{}.version-{}", sql.path(), version);
    std::filesystem::remove(copy);  // From a try that failed.
    back_up(sql, copy);
  }
  sql.transaction([&] {
    for (const std::string_view step : steps.subspan(version)) sql.run_script(std::string(step));
    sql.run_script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                               kApplicationId, steps.size()));
  });
}

void require_current_schema(Sql& sql) {
  if (std::cmp_less(version_of(sql, schema_steps().size()), schema_steps().size()))
    throw Error("{} is a ledger of an older version; starting stewardd migrates it", sql.path());
}

void back_up(Sql& sql, const std::string& path) {
  if (file_exists(path)) throw Error("{} is there already, and a backup replaces nothing", path);
  const std::string draft =
      fmt::format("{}.{}.part", std::filesystem::absolute(path).string(), getpid());
  const Fd file = open_file(draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
  try {
    sql.run("VACUUM INTO ?", {draft});
    Sql copy(draft, Sql::Access::read);
    Sql::Rows verdict = copy.query("PRAGMA quick_check");
    if (!verdict.next() || verdict.text(0) != "ok")
      throw Error("the copy of {} is damaged: {}", sql.path(), verdict.text(0));
    checked(fsync(file.get()), "cannot write", draft);
    checked(rename(draft.c_str(), path.c_str()), "cannot write", path);
    checked(fsync(open_file(folder_of(path), O_RDONLY).get()), "cannot write", path);
  } catch (const Error&) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace steward::billing
