#include "server/billing/ledger/old_files.h"

#include "core/store/migration.h"

namespace steward::billing {
namespace {

constexpr std::string_view kVersion2 = R"(
CREATE TABLE accounts (name TEXT PRIMARY KEY, parent TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE disputes (
  job_id INTEGER, submit INTEGER, kind TEXT NOT NULL, account TEXT NOT NULL, problem TEXT NOT NULL,
  settled INTEGER NOT NULL, author TEXT NOT NULL, reason TEXT NOT NULL,
  PRIMARY KEY (job_id, submit)
) WITHOUT ROWID;

CREATE TABLE cancellations (
  job_id INTEGER, submit INTEGER, time INTEGER NOT NULL, uid INTEGER NOT NULL, reason TEXT NOT NULL,
  PRIMARY KEY (job_id, submit)
) WITHOUT ROWID;

ALTER TABLE open_runs ADD account TEXT NOT NULL DEFAULT '';
ALTER TABLE open_runs ADD has_lasted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE entries ADD gpus_unknown INTEGER NOT NULL DEFAULT 0;

CREATE TABLE marked_totals (
  period INTEGER, account TEXT, uid INTEGER, user TEXT, partition TEXT, qos TEXT,
  no_billing INTEGER, gpus_unknown INTEGER,
  PRIMARY KEY (period, account, uid, user, partition, qos)
) WITHOUT ROWID;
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
) WITHOUT ROWID;
INSERT INTO open_runs
  SELECT job_id, submit, {0}, factor, assumed, price, account, has_lasted FROM old;
DROP TABLE old;

ALTER TABLE disputes RENAME TO old;
CREATE TABLE disputes (
  job_id INTEGER, submit INTEGER, cluster TEXT, kind TEXT NOT NULL, account TEXT NOT NULL,
  problem TEXT NOT NULL, settled INTEGER NOT NULL, author TEXT NOT NULL, reason TEXT NOT NULL,
  PRIMARY KEY (job_id, submit, cluster)
) WITHOUT ROWID;
INSERT INTO disputes
  SELECT job_id, submit, {0}, kind, account, problem, settled, author, reason FROM old;
DROP TABLE old;

ALTER TABLE cancellations RENAME TO old;
CREATE TABLE cancellations (
  job_id INTEGER, submit INTEGER, cluster TEXT, time INTEGER NOT NULL, uid INTEGER NOT NULL,
  reason TEXT NOT NULL,
  PRIMARY KEY (job_id, submit, cluster)
) WITHOUT ROWID;
INSERT INTO cancellations SELECT job_id, submit, {0}, time, uid, reason FROM old;
DROP TABLE old;

ALTER TABLE outbox RENAME TO old;
CREATE TABLE outbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT, destination TEXT NOT NULL, topic TEXT NOT NULL,
  message_id TEXT, type TEXT, body TEXT
);
CREATE INDEX outbox_by_channel ON outbox (destination, topic);
INSERT INTO outbox
  SELECT id, 'billing.publish', iif(is_end, 'job.end', 'job.start'), message_id, type, body FROM old;
DROP TABLE old;

CREATE TABLE consumers (name TEXT, earliest INTEGER, followed INTEGER);
CREATE TABLE consumer_runs (
  consumer TEXT, job_id INTEGER, submit INTEGER, cluster TEXT, "end" INTEGER
);
)";

/// {0} is the ledger's cluster, and {1} creates the tables that are missing.
constexpr std::string_view kVersion4 = R"(
DROP TRIGGER entries_add_up;
DROP TRIGGER IF EXISTS marked_entries_add_up;
DROP INDEX usage_factors_by_qos;
DROP INDEX outbox_by_channel;
DROP INDEX IF EXISTS consumer_runs_open;
ALTER TABLE totals RENAME TO old_totals;
ALTER TABLE accounts RENAME TO old_accounts;
ALTER TABLE usage_factors RENAME TO old_usage_factors;
ALTER TABLE outbox RENAME TO old_outbox;
ALTER TABLE consumers RENAME TO old_consumers;
ALTER TABLE consumer_runs RENAME TO old_consumer_runs;
{1}
INSERT INTO clusters
  SELECT {0}, max(iif(name = 'currency', value, NULL)), max(iif(name = 'began', value, 0)),
    max(iif(name = 'followed', value, 0)), max(iif(name = 'reporting_since', value, 0))
  FROM marks GROUP BY NULL;
INSERT INTO totals
  SELECT period, account, uid, user, partition, qos, {0}, runs, billing_seconds, cpu_seconds,
    gpu_seconds, charged, coalesce(no_billing, 0), coalesce(gpus_unknown, 0), grants, granted
  FROM old_totals LEFT JOIN marked_totals USING (period, account, uid, user, partition, qos);
INSERT INTO totals
  SELECT period / 100 * 100 + 41 + min((period % 100 - 1) / 6, 4), account, uid, user, partition,
    qos, cluster, sum(runs), sum(billing_seconds), sum(cpu_seconds), sum(gpu_seconds), sum(charged),
    sum(no_billing), sum(gpus_unknown), sum(grants), sum(granted)
  FROM totals WHERE period % 100 > 0 GROUP BY 1, 2, 3, 4, 5, 6;
INSERT INTO accounts SELECT {0}, name, parent FROM old_accounts;
INSERT INTO usage_factors SELECT *, {0} FROM old_usage_factors;
INSERT INTO outbox SELECT *, {0} FROM old_outbox;
INSERT INTO consumers SELECT {0}, * FROM old_consumers;
INSERT INTO consumer_runs SELECT * FROM old_consumer_runs;
DROP TABLE marks;
DROP TABLE marked_totals;
DROP TABLE old_totals;
DROP TABLE old_accounts;
DROP TABLE old_usage_factors;
DROP TABLE old_outbox;
DROP TABLE old_consumers;
DROP TABLE old_consumer_runs;
)";

}  // namespace

Strings ledger_file_conversions(std::string_view tables, const std::string& cluster) {
  std::string missing(tables);
  for (const std::string_view kind : {"CREATE TABLE ", "CREATE INDEX ", "CREATE UNIQUE INDEX "})
    missing = replaced(missing, kind, fmt::format("{}IF NOT EXISTS ", kind));
  return {std::string(kVersion2), fmt::format(fmt::runtime(kVersion3), sql_literal(cluster)),
          fmt::format(fmt::runtime(kVersion4), sql_literal(cluster), missing)};
}

}  // namespace steward::billing
