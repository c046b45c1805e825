#include "server/billing/ledger/schema.h"

#include <array>
#include <filesystem>

#include "core/base/error.h"
#include "server/feed/finished_jobs.h"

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

constexpr std::string_view kVersion2 = R"(
-- Slurm's hierarchy as it was last seen. A deleted account stays, so its charges still roll up.
CREATE TABLE accounts (name TEXT PRIMARY KEY, parent TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- Runs of which Slurm's record has lost something. `settled` is 0 until a person has decided.
CREATE TABLE disputes (
  job_id INTEGER, submit INTEGER, kind TEXT NOT NULL, account TEXT NOT NULL, problem TEXT NOT NULL,
  settled INTEGER NOT NULL, author TEXT NOT NULL, reason TEXT NOT NULL,
  PRIMARY KEY (job_id, submit)
) STRICT, WITHOUT ROWID;

-- The runs of scrontab jobs that were cancelled for lack of money.
CREATE TABLE cancellations (
  job_id INTEGER, submit INTEGER, time INTEGER NOT NULL, uid INTEGER NOT NULL, reason TEXT NOT NULL,
  PRIMARY KEY (job_id, submit)
) STRICT, WITHOUT ROWID;

ALTER TABLE open_runs ADD account TEXT NOT NULL DEFAULT '';
ALTER TABLE open_runs ADD has_lasted INTEGER NOT NULL DEFAULT 0;  -- seen minutes after its start
ALTER TABLE entries ADD gpus_unknown INTEGER NOT NULL DEFAULT 0;

-- Of the runs in `totals`, those that Slurm gave a billing of 0, or no count of GPUs.
CREATE TABLE marked_totals (
  period INTEGER, account TEXT, uid INTEGER, user TEXT, partition TEXT, qos TEXT,
  no_billing INTEGER, gpus_unknown INTEGER,
  PRIMARY KEY (period, account, uid, user, partition, qos)
) STRICT, WITHOUT ROWID;
CREATE TRIGGER marked_entries_add_up AFTER INSERT ON entries
  WHEN new.seconds > 0 AND (new.billing = 0 OR new.gpus_unknown) BEGIN
  INSERT INTO marked_totals
    SELECT period, new.account, new.uid, new.user, new.partition, new.qos,
      runs * (new.billing = 0), runs * new.gpus_unknown
    FROM (SELECT new.day AS period UNION ALL SELECT new.day / 100 * 100 UNION ALL SELECT 0),
      (SELECT (new.kind IN ('charge', 'correction')) - (new.kind = 'reversal') AS runs)
    WHERE true
  ON CONFLICT DO UPDATE SET no_billing = no_billing + excluded.no_billing,
    gpus_unknown = gpus_unknown + excluded.gpus_unknown;
END;
INSERT INTO marked_totals
  SELECT CASE span WHEN 'day' THEN day WHEN 'month' THEN day / 100 * 100 ELSE 0 END,
    account, uid, user, partition, qos,
    sum((kind IN ('charge', 'correction')) - (kind = 'reversal')), 0
  FROM entries CROSS JOIN (SELECT 'day' AS span UNION ALL SELECT 'month' UNION ALL SELECT 'all')
  WHERE seconds > 0 AND billing = 0 GROUP BY 1, 2, 3, 4, 5, 6;
)";

/// {0} is the ledger's cluster. As a default, it saves rewriting every entry.
constexpr std::string_view kVersion3 = R"(
ALTER TABLE entries ADD cluster TEXT NOT NULL DEFAULT {0};
DROP INDEX entries_once;
CREATE UNIQUE INDEX entries_once ON entries (job_id, submit, cluster, revision);

ALTER TABLE open_runs RENAME TO old;
CREATE TABLE open_runs (
  job_id INTEGER, submit INTEGER, cluster TEXT, factor INTEGER, assumed INTEGER, price INTEGER,
  account TEXT NOT NULL, has_lasted INTEGER NOT NULL,
  PRIMARY KEY (job_id, submit, cluster)
) STRICT, WITHOUT ROWID;
INSERT INTO open_runs
  SELECT job_id, submit, {0}, factor, assumed, price, account, has_lasted FROM old;
DROP TABLE old;

ALTER TABLE disputes RENAME TO old;
CREATE TABLE disputes (
  job_id INTEGER, submit INTEGER, cluster TEXT, kind TEXT NOT NULL, account TEXT NOT NULL,
  problem TEXT NOT NULL, settled INTEGER NOT NULL, author TEXT NOT NULL, reason TEXT NOT NULL,
  PRIMARY KEY (job_id, submit, cluster)
) STRICT, WITHOUT ROWID;
INSERT INTO disputes
  SELECT job_id, submit, {0}, kind, account, problem, settled, author, reason FROM old;
DROP TABLE old;

ALTER TABLE cancellations RENAME TO old;
CREATE TABLE cancellations (
  job_id INTEGER, submit INTEGER, cluster TEXT, time INTEGER NOT NULL, uid INTEGER NOT NULL,
  reason TEXT NOT NULL,
  PRIMARY KEY (job_id, submit, cluster)
) STRICT, WITHOUT ROWID;
INSERT INTO cancellations SELECT job_id, submit, {0}, time, uid, reason FROM old;
DROP TABLE old;

ALTER TABLE outbox RENAME TO old;
CREATE TABLE outbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT, destination TEXT NOT NULL, topic TEXT NOT NULL,
  message_id TEXT, type TEXT, body TEXT
) STRICT;
CREATE INDEX outbox_by_channel ON outbox (destination, topic);
INSERT INTO outbox
  SELECT id, 'billing.publish', iif(is_end, 'job.end', 'job.start'), message_id, type, body FROM old;
DROP TABLE old;
)";

}  // namespace

Schema ledger_schema(const std::string& cluster) {
  const std::string quoted = fmt::format("'{}'", replaced(cluster, "'", "''"));
  return {"ledger",
          kApplicationId,
          {std::string(kVersion1), std::string(kVersion2),
           fmt::format(fmt::runtime(kVersion3), quoted).append(feed::FinishedJobs::kTables)}};
}

}  // namespace steward::billing
