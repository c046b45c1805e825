#include "server/billing/ledger/schema.h"

#include "server/billing/ledger/old_files.h"
#include "server/feed/finished_jobs.h"

namespace steward::billing {
namespace {

constexpr std::string_view kLedgerTables = R"(
-- Amounts and factors are in millionths, prices in billionths, times in Unix seconds.
CREATE TABLE clusters (
  cluster TEXT PRIMARY KEY, currency TEXT NOT NULL,
  began INTEGER NOT NULL, followed INTEGER NOT NULL, reporting_since INTEGER NOT NULL
) WITHOUT ROWID;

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
  "user" TEXT NOT NULL, account TEXT NOT NULL, partition TEXT NOT NULL, qos TEXT NOT NULL,
  name TEXT NOT NULL, state TEXT NOT NULL, gpus_unknown INTEGER NOT NULL,
  cluster TEXT NOT NULL       -- empty for a grant to all clusters
);
CREATE UNIQUE INDEX entries_once ON entries (job_id, submit, cluster, revision);
CREATE INDEX entries_by_end ON entries ("end");
CREATE INDEX entries_by_uid ON entries (uid, "end");
CREATE INDEX entries_by_account ON entries (account, "end");
CREATE INDEX entries_but_charges ON entries ("end") WHERE kind <> 'charge';

-- Sums of the entries, so that no statement has to read them. periods.h explains `period`.
CREATE TABLE totals (
  period INTEGER, account TEXT, uid INTEGER, "user" TEXT, partition TEXT, qos TEXT, cluster TEXT,
  runs INTEGER, billing_seconds INTEGER, cpu_seconds INTEGER, gpu_seconds INTEGER, charged INTEGER,
  no_billing INTEGER,         -- the runs to which Slurm gave a billing of 0
  gpus_unknown INTEGER,       -- the runs with no count of GPUs
  grants INTEGER, granted INTEGER,
  PRIMARY KEY (period, account, uid, "user", partition, qos, cluster)
) WITHOUT ROWID;

-- The requests that made an entry by hand, so that a repeated request makes no second entry.
CREATE TABLE requests (
  request_id TEXT, cluster TEXT, content TEXT NOT NULL, receipt TEXT NOT NULL,
  PRIMARY KEY (request_id, cluster)
) WITHOUT ROWID;

-- The most that each cluster's running and queued jobs may cost, for the other clusters to read.
CREATE TABLE claims (
  cluster TEXT, account TEXT, amount INTEGER NOT NULL, PRIMARY KEY (cluster, account)
) WITHOUT ROWID;

-- Runs that were seen to start and not yet to end, with the terms that they started on.
CREATE TABLE open_runs (
  job_id INTEGER, submit INTEGER, cluster TEXT, factor INTEGER, assumed INTEGER, price INTEGER,
  account TEXT NOT NULL,
  has_lasted INTEGER NOT NULL,  -- seen minutes after its start
  PRIMARY KEY (job_id, submit, cluster)
) WITHOUT ROWID;

-- Spans of time in which a QOS was watched, and had this factor.
CREATE TABLE usage_factors (
  id INTEGER PRIMARY KEY, qos TEXT, factor INTEGER, first_seen INTEGER, last_seen INTEGER,
  cluster TEXT NOT NULL
);

-- Slurm's hierarchy as it was last seen. A deleted account stays, so its charges still roll up.
CREATE TABLE accounts (
  cluster TEXT, name TEXT, parent TEXT NOT NULL, PRIMARY KEY (cluster, name)
) WITHOUT ROWID;

-- Runs of which Slurm's record has lost something. `settled` is 0 until a person has decided.
CREATE TABLE disputes (
  job_id INTEGER, submit INTEGER, cluster TEXT, kind TEXT NOT NULL, account TEXT NOT NULL,
  problem TEXT NOT NULL, settled INTEGER NOT NULL, author TEXT NOT NULL, reason TEXT NOT NULL,
  PRIMARY KEY (job_id, submit, cluster)
) WITHOUT ROWID;

-- The runs of scrontab jobs that were cancelled for lack of money.
CREATE TABLE cancellations (
  job_id INTEGER, submit INTEGER, cluster TEXT, time INTEGER NOT NULL, uid INTEGER NOT NULL,
  reason TEXT NOT NULL,
  PRIMARY KEY (job_id, submit, cluster)
) WITHOUT ROWID;

CREATE TABLE outbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT, destination TEXT NOT NULL, topic TEXT NOT NULL,
  message_id TEXT, type TEXT, body TEXT, cluster TEXT NOT NULL
);
CREATE INDEX outbox_by_channel ON outbox (cluster, destination, topic, id);
)";

constexpr const char* kOnlyInSqlite = R"(
CREATE TRIGGER entries_never_change BEFORE UPDATE ON entries
  BEGIN SELECT raise(ABORT, 'an entry cannot be changed'); END;
CREATE TRIGGER entries_never_go BEFORE DELETE ON entries
  BEGIN SELECT raise(ABORT, 'an entry cannot be removed'); END;
)";

/// With free space on its page, a row of `totals` changes without a new index entry.
constexpr const char* kOnlyInPostgres = R"(
CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS
  $$ BEGIN RAISE 'an entry cannot be changed or removed'; END $$;
CREATE TRIGGER entries_never_change BEFORE UPDATE OR DELETE OR TRUNCATE ON entries
  EXECUTE FUNCTION refuse_change();
ALTER TABLE totals SET (fillfactor = 80);
)";

/// Days are written as 20270331. All are NULL for a grant with no dates, and for other entries. A
/// grant with a "user" is a cap.
constexpr const char* kGrantDates = R"(
ALTER TABLE entries ADD valid_from INTEGER;
ALTER TABLE entries ADD valid_until INTEGER;
ALTER TABLE entries ADD renewal_months INTEGER;
CREATE INDEX entries_of_grants ON entries (id) WHERE kind = 'grant';
)";

constexpr const char* kInvoicesAndNotices = R"(
-- A month is written as 202703.
CREATE TABLE invoice_months (
  cluster TEXT, month INTEGER, issued INTEGER NOT NULL, author TEXT NOT NULL,
  PRIMARY KEY (cluster, month)
) WITHOUT ROWID;

CREATE TABLE invoices (
  cluster TEXT NOT NULL, month INTEGER NOT NULL, serial INTEGER NOT NULL, number TEXT NOT NULL,
  account TEXT NOT NULL, total INTEGER NOT NULL,
  closing INTEGER,            -- NULL if the account has no balance, like the next two
  granted INTEGER, expired INTEGER,  -- ever, up to the end of the month
  html TEXT NOT NULL, csv TEXT NOT NULL
);
CREATE UNIQUE INDEX invoices_once ON invoices (cluster, serial);
CREATE INDEX invoices_by_month ON invoices (cluster, month, serial);

-- The sums of all invoices, before rounding. What `totals` has more for those months is not
-- invoiced yet.
CREATE TABLE invoiced (
  cluster TEXT, account TEXT, "user" TEXT, runs INTEGER, billing_seconds INTEGER,
  cpu_seconds INTEGER, gpu_seconds INTEGER, charged INTEGER,
  PRIMARY KEY (cluster, account, "user")
) WITHOUT ROWID;

-- What has been put into the outbox, so that it is not put there again.
CREATE TABLE announced (
  cluster TEXT, topic TEXT, item TEXT, time INTEGER NOT NULL, PRIMARY KEY (cluster, topic, item)
) WITHOUT ROWID;

-- For a message that its receiver has refused: since when, why, and when to try again.
ALTER TABLE outbox ADD refused_since INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outbox ADD refusal TEXT NOT NULL DEFAULT '';
ALTER TABLE outbox ADD retry_at INTEGER NOT NULL DEFAULT 0;
)";

constexpr const char* kFixedInvoicesInSqlite = R"(
CREATE TRIGGER invoices_never_change BEFORE UPDATE ON invoices
  BEGIN SELECT raise(ABORT, 'an invoice cannot be changed'); END;
CREATE TRIGGER invoices_never_go BEFORE DELETE ON invoices
  BEGIN SELECT raise(ABORT, 'an invoice cannot be removed'); END;
)";

constexpr const char* kFixedInvoicesInPostgres = R"(
CREATE TRIGGER invoices_never_change BEFORE UPDATE OR DELETE OR TRUNCATE ON invoices
  EXECUTE FUNCTION refuse_change();
)";

Schema schema_of_ledger(const std::string& cluster) {
  const std::string tables = std::string(kLedgerTables).append(feed::FinishedJobs::kTables);
  return {
      .name = "ledger",
      .file = "ledger.db",
      .application_id = 0x53747764,  // "Stwd"
      .is_durable = true,
      .tables = {"clusters", "entries", "totals", "requests", "claims", "open_runs",
                 "usage_factors", "accounts", "disputes", "cancellations", "outbox", "consumers",
                 "consumer_runs", "invoice_months", "invoices", "invoiced", "announced"},
      .file_conversions = ledger_file_conversions(tables, cluster),
      .steps = {{tables, kOnlyInSqlite, kOnlyInPostgres},
                {kGrantDates},
                {kInvoicesAndNotices, kFixedInvoicesInSqlite, kFixedInvoicesInPostgres}}};
}

}  // namespace

const Schema& ledger_schema() {
  static const Schema kSchema = schema_of_ledger("");
  return kSchema;
}

Schema ledger_schema_for(Sqlite& file) {
  const int64_t version = ledger_schema().version_of(file);
  if (version == 0 || version > std::ssize(ledger_schema().file_conversions))
    return ledger_schema();
  remove_newer_syntax(file);
  const Store::Rows row = file.query("SELECT value FROM marks WHERE name = 'cluster'");
  return schema_of_ledger(row->next() ? row->text(0) : "");
}

}  // namespace steward::billing
