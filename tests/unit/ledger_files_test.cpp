// The ledger's SQLite file, and its older formats.
#include "server/billing/ledger/ledger_files.h"

#include "ledger_support.h"
#include "server/billing/ledger/backups.h"
#include "server/billing/ledger/cancellations.h"
#include "server/billing/ledger/disputes.h"
#include "server/billing/ledger/open_runs.h"
#include "server/billing/ledger/schema.h"
#include "server/billing/ledger/totals.h"
#include "server/notify/outbox.h"

namespace steward::billing {
namespace {

using namespace steward::testing;

class LedgerFile : public ::testing::Test {
 protected:
  void copy_released() { write_file(path, read_file(STEWARD_RELEASED "/ledger.db", 1 << 24)); }

  TemporaryDirectory directory;
  Storage storage{directory / ".", std::nullopt, "lab"};
  std::string path = Ledger::path_in(directory / ".");
};

Strings texts_of(Store& store, std::string_view query) {
  Strings texts;
  for (const Store::Rows rows = store.query(query); rows->next();) texts.push_back(rows->text(0));
  return texts;
}

TEST_F(LedgerFile, AMigrationIsWholeOrNothingAndLeavesACopy) {
  Ledger ledger(storage, "SU");
  post(ledger, settings_from("price: 1"), {hour_of_job(1)});
  Sqlite store(path, Sqlite::Access::write);
  Schema schema = ledger_schema();
  const int64_t version = schema.latest_version();
  schema.steps.push_back({"ALTER TABLE entries ADD project TEXT; SELECT nonsense"});
  EXPECT_TRUE(has(error_of([&] { schema.migrate(store); }), "nonsense"));
  EXPECT_EQ(store.integer("PRAGMA user_version"), version);

  schema.steps.back() = {"ALTER TABLE entries ADD project TEXT"};
  schema.migrate(store);
  EXPECT_EQ(store.integer("SELECT count(*) FROM entries WHERE project IS NULL"), 1);
  Sqlite copy(fmt::format("{}.version-{}", path, version), Sqlite::Access::read);
  EXPECT_TRUE(current_charge(copy, hour_of_job(1).key()));
  EXPECT_TRUE(has(error_of([&] { Ledger::open_for_reading(storage); }), "from a newer Steward"));
}

TEST_F(LedgerFile, MigrationGivesEveryRunItsClusterAndEveryMessageItsTopic) {
  copy_released();
  int64_t entries = 0;
  {
    Sqlite old(path, Sqlite::Access::write);
    remove_newer_syntax(old);
    old.run_script(R"(UPDATE marks SET value = 'o''hare' WHERE name = 'cluster';
        INSERT INTO open_runs VALUES (900, 5, 1500000, 0, 7);
        DELETE FROM outbox;
        INSERT INTO outbox VALUES (NULL, 1, 'e', 'job.correction', '{}'), (NULL, 0, 's', 'job.start', '{}'))");
    old.run_script(ledger_schema().file_conversions[0] + R"(PRAGMA user_version = 2;
        INSERT INTO disputes VALUES (901, 5, 'missing', 'physics', 'lost', 0, '', '');
        INSERT INTO cancellations VALUES (902, 5, 6, 1000, 'no money'))");
    entries = old.integer("SELECT count(*) FROM entries");
  }
  upgrade_ledger(directory / ".");

  Sqlite store(path, Sqlite::Access::read, "o'hare");
  ASSERT_GT(entries, 50);
  EXPECT_EQ(store.integer("SELECT count(*) FROM entries WHERE cluster = ?", {"o'hare"}), entries);
  const RunKey open{900, 5, "o'hare"};
  EXPECT_EQ(find_open_runs(store, {open}).at(open).terms.factor.text(), "1.5");
  EXPECT_EQ(open_disputes(store).at(0).run, (RunKey{901, 5, "o'hare"}));
  EXPECT_EQ(cancellation_reason(store, {902, 5, "o'hare"}), "no money");
  EXPECT_EQ(notify::waiting_in(store, notify::kJobStarts, 0, 9).messages.at(0).id, "s");
  EXPECT_EQ(notify::waiting_in(store, notify::kJobEnds, 0, 9).messages.at(0).id, "e");
  EXPECT_GT(read_mark(store, Mark::followed), 0);
  EXPECT_EQ(error_of([&] { check_integrity(store); }), "");
}

TEST_F(LedgerFile, TheReleasedOneBecomesLikeANewOneWithTheSameEntries) {
  copy_released();
  upgrade_ledger(directory / ".");
  const auto converted = Ledger::open_for_reading(storage);
  const std::vector<Entry> runs = find_entries(
      *converted, {{{.shows_all_charges = true}}, EntryQuery::Kinds::of_runs, {}, {}, 9999});
  Storage other(directory / "new", std::nullopt, "lab");
  Ledger(other, "EUR").write([&](Store& store) { append(store, runs); });
  const auto fresh = Ledger::open_for_reading(other);

  for (const char* query :
       {"SELECT t.name || '.' || c.name FROM sqlite_schema AS t, pragma_table_info(t.name) AS c "
        "ORDER BY t.name, c.cid",
        "SELECT name FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY name",
        R"(SELECT printf('%d %s %s %d %d %d %d %d %d', period, account, user, runs, billing_seconds,
                cpu_seconds, gpu_seconds, charged, no_billing) FROM totals WHERE uid >= 0 ORDER BY 1)"}) {
    EXPECT_GT(texts_of(*fresh, query).size(), 9U);
    EXPECT_EQ(texts_of(*converted, query), texts_of(*fresh, query));
  }
  EXPECT_EQ(converted->integer("SELECT count(*) FROM sqlite_schema WHERE sql LIKE '%STRICT%'"), 0);
}

TEST_F(LedgerFile, OtherFilesAreLeftAlone) {
  const auto open = [&] { const Ledger ledger(storage, "SU"); };
  write_file(path, "");
  Sqlite(path, Sqlite::Access::write).run("CREATE TABLE recipes (name)");
  EXPECT_TRUE(has(error_of(open), "not a ledger"));
  write_file(path, std::string(200, 'x'));
  EXPECT_TRUE(has(error_of(open), "not a database"));
  EXPECT_EQ(read_file(path, 1000), std::string(200, 'x'));
}

}  // namespace
}  // namespace steward::billing
