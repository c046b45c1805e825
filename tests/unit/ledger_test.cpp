#include "server/billing/ledger/ledger.h"

#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fake_slurm.h"
#include "server/billing/balances.h"
#include "server/billing/budget_file.h"
#include "server/billing/commands/commands.h"
#include "server/billing/ledger/accounts.h"
#include "server/billing/ledger/backups.h"
#include "server/billing/ledger/cancellations.h"
#include "server/billing/ledger/disputes.h"
#include "server/billing/ledger/entries.h"
#include "server/billing/ledger/ledger_files.h"
#include "server/billing/ledger/open_runs.h"
#include "server/billing/ledger/schema.h"
#include "server/billing/ledger/usage_factors.h"
#include "server/billing/posting.h"
#include "server/notify/outbox.h"
#include "support.h"

namespace steward::billing {
namespace {

using namespace steward::testing;

constexpr UnixTime kNoon = 1'750'000'000;

Settings settings_from(const std::string& section) {
  const TemporaryDirectory directory;
  write_file(directory / "steward.yaml", "billing:\n  " + section);
  ConfigFiles files(directory / "steward.yaml");
  return Settings::read(files).value();
}

JobRun hour_of_job(int64_t job_id) {
  return {.job_id = job_id,
          .submit = kNoon,
          .start = kNoon,
          .end = kNoon + 3600,
          .user = "student",
          .account = "physics",
          .partition = "normal",
          .billing = 2,
          .cluster = "lab"};
}

class LedgerTest : public ::testing::Test {
 protected:
  Sqlite reader() const { return Ledger::open_for_reading(directory / "state"); }

  TemporaryDirectory directory;
  Settings settings =
      settings_from("{price: 1, publish: {url: 'amqp://127.0.0.1', end_routing_key: ends}}");
  Ledger ledger{directory / "state", {"lab", "SU"}};
};

TEST(Prices, APartitionsOwnComesFirstAndThenTheNewest) {
  const PriceList prices = settings_from(R"(price: 1
  prices:
    - {from: 2026-01, price: 2}
    - {partition: [gpu, tpu], from: 2025-06-01, price: 5}
    - {partition: gpu, from: 2027-01-01, price: 4})")
                               .prices;
  const auto on = [&](const char* partition, int day) {
    return prices.at(partition, Day{day}.start()).text();
  };
  EXPECT_EQ(on("cpu", 20251231), "1");
  EXPECT_EQ(on("cpu", 20260101), "2");
  EXPECT_EQ(on("gpu", 20250531), "1");
  EXPECT_EQ(on("gpu", 20260101), "5");
  EXPECT_EQ(on("gpu", 20270101), "4");
  EXPECT_EQ(prices.highest_from("gpu", Day{20250101}.start()).text(), "5");
}

TEST(BillingSettings, AMistakeIsNamedWithItsLine) {
  for (const auto& [section, cause] : std::vector<std::pair<std::string, std::string>>{
           {"price: 0,01", "a price is a number such as 0.01"},
           {"price: -1", "a price is a number"},
           {"currency: EUR", "lacks a 'price'"},
           {"{price: 1, prices: [{from: 1.2.2026, price: 2}]}", "a date such as"},
           {"{price: 1, prices: [{partition: 'gpu*', price: 2}]}", "not a partition's name"},
           {"{price: 1, prices: [{price: 2}]}", "same partition and date"},
           {"publish: {url: 'amqp://me:secret@mq/'}", "password_file"},
           {"publish: {url: 'mq.example'}", "begins with amqp://"},
           {"publish: {url: 'http://mq/', exchange: x}", "is for AMQP"}}) {
    const std::string error = error_of([text = section] { settings_from(text); });
    EXPECT_TRUE(has(error, cause));
    EXPECT_TRUE(has(error, "steward.yaml:"));
    EXPECT_FALSE(has(error, "secret"));
  }
}

TEST_F(LedgerTest, ARunIsChargedOnceHoweverOftenItIsSeen) {
  ledger.write([](Store& store) { set_mark(store, Mark::reporting_since, kNoon); });
  JobRun running = hour_of_job(1);
  running.end = 0;
  JobRun same_id_later = hour_of_job(1);
  same_id_later.submit += 1;
  EXPECT_EQ(post(ledger, settings, {running, hour_of_job(1), hour_of_job(1)}).charged, 1U);
  EXPECT_EQ(post(ledger, settings, {running, hour_of_job(1), same_id_later}).charged, 1U);
  Sqlite store = reader();
  EXPECT_EQ(store.integer("SELECT sum(amount) FROM entries"), 4'000'000);
  EXPECT_EQ(store.integer("SELECT count(*) FROM open_runs"), 0);
  EXPECT_EQ(notify::outbox_size(store), 4);
}

TEST_F(LedgerTest, ACorrectionTakesRefundsAndMessagesToTheNewAccount) {
  ledger.write([](Store& store) { set_mark(store, Mark::reporting_since, kNoon); });
  JobRun run = hour_of_job(1);
  post(ledger, settings, {run});
  ledger.write([&](Store& store) {
    append(store, {{run}, 0, Entry::Kind::refund, {}, kNoon, {-1'500'000}});
  });
  run.account = "chemistry";
  run.billing = 1;
  post(ledger, settings, {run});

  Sqlite store = reader();
  const auto sums_of = [&](const std::string& account) {
    return std::pair(
        store.integer("SELECT sum(amount) FROM entries WHERE account = ?", {account}),
        store.integer("SELECT sum(body ->> 'total_cost') FROM outbox WHERE body ->> 'account' = ?",
                      {account}));
  };
  using Sums = std::pair<int64_t, int64_t>;
  EXPECT_EQ(sums_of("physics"), Sums(0, 0));
  EXPECT_EQ(sums_of("chemistry"), Sums(0, 60));
  EXPECT_EQ(store.integer("SELECT count(DISTINCT message_id) FROM outbox"), 4);
}

TEST_F(LedgerTest, AnEntryAndItsMessageAreWrittenTogetherOrNotAtAll) {
  ledger.write([](Store& store) {
    set_mark(store, Mark::reporting_since, kNoon);
    store.run_script(
        "CREATE TRIGGER fault BEFORE INSERT ON outbox WHEN new.topic = 'job.end' "
        "BEGIN SELECT raise(FAIL, 'no room'); END");
  });
  EXPECT_TRUE(has(error_of([&] { post(ledger, settings, {hour_of_job(1)}); }), "no room"));
  Sqlite store = reader();
  EXPECT_FALSE(is_charged(store, hour_of_job(1).key()));
  EXPECT_EQ(notify::outbox_size(store), 0);
}

TEST_F(LedgerTest, AFactorFromOutsideTheWatchedTimeIsTheNearestAndAssumed) {
  ledger.write([](Store& store) {
    FactorHistory::observe(store, {{"premium", Factor{2}}}, 100, false);
    FactorHistory::observe(store, {{"premium", Factor{2}}}, 200, true);
    FactorHistory::observe(store, {{"premium", Factor{3}}}, 1000, false);
  });
  Sqlite store = reader();
  const FactorHistory history(store);
  const auto at = [&](UnixTime time) {
    const Terms terms = history.at("premium", time);
    return std::pair(terms.factor.units, terms.is_assumed);
  };
  using Seen = std::pair<int64_t, bool>;
  EXPECT_EQ(at(50), Seen(2, true));
  EXPECT_EQ(at(150), Seen(2, false));
  EXPECT_EQ(at(300), Seen(2, true));
  EXPECT_EQ(at(900), Seen(3, true));
  EXPECT_TRUE(history.at("unknown", 150).is_assumed);
}

TEST_F(LedgerTest, ARunCountsOnceOnItsWayFromTheQueueIntoTheLedger) {
  Entry grant;
  grant.kind = Entry::Kind::grant;
  grant.booked = {10'000'000};
  grant.run = {.end = kNoon, .account = "physics"};
  ledger.write([&](Store& store) { append(store, grant); });
  const Claims before{{hour_of_job(1).key(), "physics", true, false, {3'000'000}, kNoon}};
  const auto available = [&] {
    Sqlite store = reader();
    Claims claims;  // The controller has forgotten the job.
    carry_over(store, before, claims, kNoon + 4000);
    return balances(store, {}, claims, 0).at("physics").available().text();
  };
  EXPECT_EQ(available(), "7");
  post(ledger, settings, {hour_of_job(1)});
  EXPECT_EQ(available(), "8");
}

TEST_F(LedgerTest, ARunThatHasLeftTheQueueCountsOnlyUntilItWasMissed) {
  Claim running{hour_of_job(1).key(), "physics", true, false, {10'000'000}, kNoon};
  running.rate = {kNoon, 1, kNeutralFactor, Price{1'000'000'000}};
  // The requeued job still has the submit time of that run.
  Claims first{{hour_of_job(1).key(), "physics", false}};
  Sqlite store = reader();
  carry_over(store, {running}, first, kNoon + 3600);
  Claims second;
  carry_over(store, first, second, kNoon + 7200);
  ASSERT_EQ(second.size(), 1U);
  EXPECT_EQ(second[0].cost.text(), "1");
}

TEST_F(LedgerTest, ADeletedAccountStillCountsForItsParent) {
  Entry grant;
  grant.kind = Entry::Kind::grant;
  grant.booked = {10'000'000};
  grant.run = {.end = kNoon, .account = "science"};
  ledger.write([&](Store& store) {
    append(store, grant);
    update_account_tree(store, {{{"root", ""}, {"science", "root"}, {"physics", "science"}}});
    update_account_tree(store, {{{"root", ""}, {"science", "root"}}});
  });
  post(ledger, settings, {hour_of_job(1)});
  Sqlite store = reader();
  EXPECT_EQ(balances(store, read_account_tree(store), {}, 0).at("science").available().text(), "8");
}

TEST_F(LedgerTest, ARecordThatLosesSomethingIsDisputedUntilItIsWholeAgain) {
  post(ledger, settings, {hour_of_job(1)});
  Sqlite store = reader();
  for (const auto& lose : std::vector<void (*)(JobRun&)>{
           [](JobRun& run) { run.end = 0; }, [](JobRun& run) { run.end = run.start; },
           [](JobRun& run) { run.start = 0; }, [](JobRun& run) { run.start += 60; },
           [](JobRun& run) { run.billing = 0; }, [](JobRun& run) { run.partition.clear(); },
           [](JobRun& run) { run.account.clear(); }}) {
    JobRun record = hour_of_job(1);
    lose(record);
    EXPECT_EQ(post(ledger, settings, {record}).kept, 1U);
    EXPECT_EQ(open_disputes(store).size(), 1U);
    post(ledger, settings, {hour_of_job(1)});
    EXPECT_TRUE(open_disputes(store).empty());
  }
  EXPECT_EQ(store.integer("SELECT count(*) FROM entries"), 1);
}

TEST_F(LedgerTest, ALargerLedgerThatLacksAnEntryReplacesNoBackup) {
  post(ledger, settings, {hour_of_job(1)});
  Sqlite store = reader();
  back_up_and_rotate(store, directory / "copy.db", 2);
  Ledger other(directory / "other", {"lab", "SU"});
  JobRun longer = hour_of_job(2);
  longer.end += 60;
  post(other, settings, {longer, hour_of_job(3)});
  Sqlite other_sql = Ledger::open_for_reading(directory / "other");
  EXPECT_TRUE(has(error_of([&] { back_up_and_rotate(other_sql, directory / "copy.db", 2); }),
                  "no backup was made"));
  EXPECT_FALSE(file_exists(directory / "copy.db.1"));
}

TEST(SnapshotFile, IsReadableOnlyByItsWriterAndSlurmUser) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can read as other users";
  const TemporaryDirectory directory;
  chmod((directory / ".").c_str(), 0755);
  replace_private_file(directory / "budget.json", "{}", 61001);
  const auto error_for = [&](uid_t uid) {
    setfsuid(uid);
    std::string error = error_of([&] { read_file(directory / "budget.json", 10); });
    setfsuid(0);
    return error;
  };
  EXPECT_EQ(error_for(61001), "");
  EXPECT_TRUE(has(error_for(61002), "Permission denied"));
}

TEST_F(LedgerTest, PagesLeaveOutNoRunThatEndedInTheSameSecond) {
  std::vector<JobRun> runs;
  for (int job = 1; job <= 4500; ++job) runs.push_back(hour_of_job(job));
  post(ledger, settings, runs);
  FakeSlurm slurm;
  Billing billing(directory / "state", settings, slurm);
  steward::billing::Request request{{{"command", "jobs"}}};
  Strings jobs;
  do {
    const Table page = answer(billing, server::Identity::administrator(0), request);
    for (const Strings& row : page.rows) jobs.push_back(row[1]);
    request.fields["next"] = page.next;
  } while (!request["next"].empty());
  ASSERT_EQ(jobs.size(), runs.size());
  for (size_t index = 0; index < jobs.size(); ++index)
    ASSERT_EQ(jobs[index], std::to_string(index + 1));
}

TEST_F(LedgerTest, AMigrationIsWholeOrNothingAndLeavesACopy) {
  post(ledger, settings, {hour_of_job(1)});
  Sqlite store(Ledger::path_in(directory / "state"), Sqlite::Access::write);
  Schema schema = ledger_schema();
  const auto version = std::ssize(schema.steps);
  schema.steps.emplace_back("ALTER TABLE entries ADD project TEXT; SELECT nonsense");
  EXPECT_TRUE(has(error_of([&] { schema.migrate(store); }), "nonsense"));
  EXPECT_EQ(store.integer("PRAGMA user_version"), version);

  schema.steps.back() = "ALTER TABLE entries ADD project TEXT";
  schema.migrate(store);
  EXPECT_EQ(store.integer("SELECT count(*) FROM entries WHERE project IS NULL"), 1);
  Sqlite copy(fmt::format("{}.version-{}", store.path(), version), Sqlite::Access::read);
  EXPECT_TRUE(is_charged(copy, hour_of_job(1).key()));
  EXPECT_TRUE(has(error_of([&] { reader(); }), "from a newer Steward"));
}

TEST_F(LedgerTest, RunsOfTwoClustersWithTheSameIdAndSubmitTimeAreBothCharged) {
  JobRun other = hour_of_job(1);
  other.cluster = "other";
  other.billing = 5;
  EXPECT_EQ(post(ledger, settings, {hour_of_job(1), other, other}).charged, 2U);
  Sqlite store = reader();
  EXPECT_EQ(net_cost(store, other.key()).text(), "5");
}

TEST_F(LedgerTest, AnAnonymousCallerSeesNoCharge) {
  JobRun of_root = hour_of_job(1);
  of_root.uid = 0;
  post(ledger, settings, {of_root});
  Sqlite store = reader();
  EXPECT_TRUE(totals_by(store, {GroupBy::user}, {server::visibility_of({})}).empty());
  EXPECT_EQ(totals_by(store, {GroupBy::user}, {server::visibility_of({0})}).size(), 1U);
}

TEST(Ledger, MigrationGivesEveryRunItsClusterAndEveryMessageItsTopic) {
  const TemporaryDirectory directory;
  const std::string path = Ledger::path_in(directory / ".");
  write_file(path, read_file(STEWARD_RELEASED "/ledger.db", 1 << 24));
  int64_t entries = 0;
  {
    Sqlite old(path, Sqlite::Access::write);
    old.run_script(R"(UPDATE marks SET value = 'o''hare' WHERE name = 'cluster';
        INSERT INTO open_runs VALUES (900, 5, 1500000, 0, 7);
        DELETE FROM outbox;
        INSERT INTO outbox VALUES (NULL, 1, 'e', 'job.correction', '{}'), (NULL, 0, 's', 'job.start', '{}'))");
    Schema second = ledger_schema();
    second.steps.resize(2);
    second.migrate(old);
    old.run_script(R"(INSERT INTO disputes VALUES (901, 5, 'missing', 'physics', 'lost', 0, '', '');
        INSERT INTO cancellations VALUES (902, 5, 6, 1000, 'no money'))");
    entries = old.integer("SELECT count(*) FROM entries");
  }
  upgrade_ledger(directory / ".");

  Sqlite store = Ledger::open_for_reading(directory / ".");
  ASSERT_GT(entries, 50);
  EXPECT_EQ(store.integer("SELECT count(*) FROM entries WHERE cluster = ?", {"o'hare"}), entries);
  EXPECT_EQ(find_open_run(store, {900, 5, "o'hare"}).value().terms.factor.text(), "1.5");
  EXPECT_EQ(open_disputes(store).at(0).run, (RunKey{901, 5, "o'hare"}));
  EXPECT_EQ(cancellation_reason(store, {902, 5, "o'hare"}), "no money");
  EXPECT_EQ(notify::waiting_in(store, notify::kJobStarts, 0, 9).messages.at(0).id, "s");
  EXPECT_EQ(notify::waiting_in(store, notify::kJobEnds, 0, 9).messages.at(0).id, "e");
  EXPECT_EQ(error_of([&] { check_integrity(store); }), "");
}

TEST(Ledger, LeavesOtherFilesAlone) {
  const TemporaryDirectory directory;
  const std::string path = Ledger::path_in(directory / ".");
  const auto open = [&] { const Ledger ledger(directory / ".", {"lab", "SU"}); };
  write_file(path, "");
  Sqlite(path, Sqlite::Access::write).run("CREATE TABLE recipes (name)");
  EXPECT_TRUE(has(error_of(open), "not a ledger"));
  write_file(path, std::string(200, 'x'));
  EXPECT_TRUE(has(error_of(open), "not a database"));
  EXPECT_EQ(read_file(path, 1000), std::string(200, 'x'));
}

}  // namespace
}  // namespace steward::billing
