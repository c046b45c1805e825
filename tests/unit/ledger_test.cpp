#include "server/billing/ledger/ledger.h"

#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/json.h"
#include "fake_slurm.h"
#include "ledger_support.h"
#include "server/billing/balances.h"
#include "server/billing/budget_file.h"
#include "server/billing/commands/commands.h"
#include "server/billing/ledger/accounts.h"
#include "server/billing/ledger/backups.h"
#include "server/billing/ledger/cancellations.h"
#include "server/billing/ledger/disputes.h"
#include "server/billing/ledger/entries.h"
#include "server/billing/ledger/open_runs.h"
#include "server/billing/ledger/periods.h"
#include "server/billing/ledger/usage_factors.h"
#include "server/billing/posting.h"
#include "server/notify/outbox.h"

namespace steward::billing {
namespace {

using namespace steward::testing;

RUN_ON_BOTH_DATABASES(LedgerTest);

TEST(Prices, APartitionsOwnComesFirstAndThenTheNewest) {
  const PriceList prices = settings_from(R"(price: 1
  prices:
    - {from: 2026-01, price: 2}
    - {partition: [gpu, tpu], from: 2025-06-01, price: 5}
    - {partition: gpu, from: 2027-01-01, price: 4})")
                               .prices;
  const auto on = [&](const char* partition, int day) {
    return prices.at({partition}, Day{day}.start()).text();
  };
  EXPECT_EQ(on("cpu", 20251231), "1");
  EXPECT_EQ(on("cpu", 20260101), "2");
  EXPECT_EQ(on("gpu", 20250531), "1");
  EXPECT_EQ(on("gpu", 20260101), "5");
  EXPECT_EQ(on("gpu", 20270101), "4");
  EXPECT_EQ(prices.highest_from({"gpu"}, Day{20250101}.start()).text(), "5");
}

TEST(BillingSettings, AMistakeIsNamedWithItsLine) {
  for (const auto& [section, cause] : std::vector<std::pair<std::string, std::string>>{
           {"price: 0,01", "a price is a number such as 0.01"},
           {"price: -1", "a price is a number"},
           {"currency: EUR", "lacks a 'price'"},
           {"{price: 1, prices: [{from: 1.2.2026, price: 2}]}", "a date such as"},
           {"{price: 1, prices: [{partition: 'gpu*', price: 2}]}", "not a name"},
           {"{price: 1, prices: [{price: 2}]}", "same names and date"},
           {"{price: 1, prices: [{account: [], price: 0}]}", "'account' needs a name"},
           {"{price: 1, prices: [{qos: , price: 0}]}", "'qos' needs a name"},
           {"publish: {url: 'amqp://me:secret@mq/'}", "password_file"},
           {"publish: {url: 'mq.example'}", "begins with amqp://"},
           {"publish: {url: 'http://mq/', exchange: x}", "is for AMQP"}}) {
    const std::string error = error_of([text = section] { settings_from(text); });
    EXPECT_TRUE(has(error, cause));
    EXPECT_TRUE(has(error, "steward.yaml:"));
    EXPECT_FALSE(has(error, "secret"));
  }
}

TEST_P(LedgerTest, ARunIsChargedOnceHoweverOftenItIsSeen) {
  ledger.write([](Store& writer) { set_mark(writer, Mark::reporting_since, kNoon); });
  JobRun running = hour_of_job(1);
  running.end = 0;
  JobRun same_id_later = hour_of_job(1);
  same_id_later.submit += 1;
  EXPECT_EQ(post(ledger, settings, {running, hour_of_job(1), hour_of_job(1)}).charged, 1U);
  EXPECT_EQ(post(ledger, settings, {running, hour_of_job(1), same_id_later}).charged, 1U);
  EXPECT_EQ(store.integer("SELECT sum(amount) FROM entries"), 4'000'000);
  EXPECT_EQ(store.integer("SELECT count(*) FROM open_runs"), 0);
  EXPECT_EQ(notify::outbox_size(store), 4);
}

TEST_P(LedgerTest, ACorrectionTakesRefundsAndMessagesToTheNewAccount) {
  ledger.write([](Store& writer) { set_mark(writer, Mark::reporting_since, kNoon); });
  JobRun run = hour_of_job(1);
  post(ledger, settings, {run});
  ledger.write([&](Store& writer) {
    append(writer, {{run}, 0, Entry::Kind::refund, {}, kNoon, {-1'500'000}});
  });
  run.account = "chemistry";
  run.billing = 1;
  post(ledger, settings, {run});

  const auto sums_of = [&](const std::string& account) {
    int64_t reported = 0;
    for (const notify::Message& message :
         notify::waiting_in(store, notify::kJobEnds, 0, 9).messages) {
      const Json body = Json::parse(message.body);
      if (body["account"] == account) reported += body["total_cost"].get<int64_t>();
    }
    return std::pair(store.integer("SELECT sum(amount) FROM entries WHERE account = ?", {account}),
                     reported);
  };
  using Sums = std::pair<int64_t, int64_t>;
  EXPECT_EQ(sums_of("physics"), Sums(0, 0));
  EXPECT_EQ(sums_of("chemistry"), Sums(0, 60));
  EXPECT_EQ(store.integer("SELECT count(DISTINCT message_id) FROM outbox"), 4);
}

TEST_P(LedgerTest, AnEntryAndItsMessageAreWrittenTogetherOrNotAtAll) {
  ledger.write([](Store& writer) {
    set_mark(writer, Mark::reporting_since, kNoon);
    break_table(writer, "outbox", "INSERT");
  });
  EXPECT_TRUE(has(error_of([&] { post(ledger, settings, {hour_of_job(1)}); }), "no room"));
  EXPECT_FALSE(current_charge(store, hour_of_job(1).key()));
  EXPECT_EQ(charged_run_count(store), 0);
}

TEST_P(LedgerTest, AFactorFromOutsideTheWatchedTimeIsTheNearestAndAssumed) {
  ledger.write([](Store& writer) {
    FactorHistory::observe(writer, {{"premium", Factor{2}}}, 100, false);
    FactorHistory::observe(writer, {{"premium", Factor{2}}}, 200, true);
    FactorHistory::observe(writer, {{"premium", Factor{3}}}, 1000, false);
  });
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

TEST_P(LedgerTest, ARunCountsOnceOnItsWayFromTheQueueIntoTheLedger) {
  add_grant(ledger, "physics", 10);
  const Claims before{{hour_of_job(1).key(), "physics", true, false, {3'000'000}, kNoon}};
  const auto available = [&] {
    Claims claims;  // The controller has forgotten the job.
    carry_over(store, before, claims, kNoon + 4000);
    return available_to(store, "physics", claims);
  };
  EXPECT_EQ(available(), "7");
  post(ledger, settings, {hour_of_job(1)});
  EXPECT_EQ(available(), "8");
}

TEST_P(LedgerTest, ARunThatHasLeftTheQueueCountsOnlyUntilItWasMissed) {
  Claim running{hour_of_job(1).key(), "physics", true, false, {10'000'000}, kNoon};
  running.rate = {kNoon, 1, kNeutralFactor, Price{1'000'000'000}};
  // The requeued job still has the submit time of that run.
  Claims first{{hour_of_job(1).key(), "physics", false}};
  carry_over(store, {running}, first, kNoon + 3600);
  Claims second;
  carry_over(store, first, second, kNoon + 7200);
  ASSERT_EQ(second.size(), 1U);
  EXPECT_EQ(second[0].cost.text(), "1");
}

TEST_P(LedgerTest, ADeletedAccountStillCountsForItsParent) {
  add_grant(ledger, "science", 10);
  ledger.write([&](Store& writer) {
    update_account_tree(writer, {{{"root", ""}, {"science", "root"}, {"physics", "science"}}});
    update_account_tree(writer, {{{"root", ""}, {"science", "root"}}});
  });
  post(ledger, settings, {hour_of_job(1)});
  EXPECT_EQ(available_to(store, "science"), "8");
}

TEST_P(LedgerTest, ARecordThatLosesSomethingIsDisputedUntilItIsWholeAgain) {
  post(ledger, settings, {hour_of_job(1)});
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

TEST_P(LedgerTest, ALargerLedgerThatLacksAnEntryReplacesNoBackup) {
  post(ledger, settings, {hour_of_job(1)});
  back_up_and_rotate(store, directory / "copy.db", 2);
  Storage other_storage(directory / "other", std::nullopt, "lab");
  Ledger other(other_storage, "SU");
  JobRun longer = hour_of_job(2);
  longer.end += 60;
  post(other, settings, {longer, hour_of_job(3)});
  const auto other_sql = Ledger::open_for_reading(other_storage);
  EXPECT_TRUE(has(error_of([&] { back_up_and_rotate(*other_sql, directory / "copy.db", 2); }),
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

TEST_P(LedgerTest, PagesLeaveOutNoRunThatEndedInTheSameSecond) {
  std::vector<JobRun> runs;
  for (int job = 1; job <= 4500; ++job) runs.push_back(hour_of_job(job));
  post(ledger, settings, runs);
  FakeSlurm slurm;
  Billing billing(storage, settings, slurm);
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

TEST_P(LedgerTest, AnAnonymousCallerSeesNoCharge) {
  JobRun of_root = hour_of_job(1);
  of_root.uid = 0;
  post(ledger, settings, {of_root});
  EXPECT_TRUE(totals_by(store, {GroupBy::user}, {server::visibility_of({})}).empty());
  EXPECT_EQ(totals_by(store, {GroupBy::user}, {server::visibility_of({0})}).size(), 1U);
}

TEST_P(LedgerTest, AnEntryCannotBeChangedOrRemoved) {
  post(ledger, settings, {hour_of_job(1)});
  for (const char* statement : {"UPDATE entries SET amount = 0", "DELETE FROM entries"})
    EXPECT_TRUE(has(error_of([&] { ledger.write([&](Store& writer) { writer.run(statement); }); }),
                    "an entry cannot be"));
  EXPECT_EQ(net_cost(store, hour_of_job(1).key()).text(), "2");
}

TEST_P(LedgerTest, NamesOfAnyBytesAreChargedOnceAndComeBackUnchanged) {
  JobRun run = hour_of_job(1);
  run.name = std::string("\xFF\0'?\xF4\x8F\xBF\xBF\xF4\x8F\xC3\xA9\xC3", 13);
  run.account = "caf\xE9";
  post(ledger, settings, {run});
  EXPECT_EQ(post(ledger, settings, {run}).corrected, 0U);
  EXPECT_EQ(current_charge(store, run.key()).value().run.name, run.name);
  EXPECT_TRUE(
      totals_by(store, {GroupBy::account}, {{.shows_all_charges = true}}).contains({run.account}));
}

TEST_P(LedgerTest, ARunThatStartsEndsAndChangesInOneBatchIsChargedForItsLastRecord) {
  JobRun running = hour_of_job(1);
  running.end = 0;
  JobRun longer = hour_of_job(1);
  longer.end += 3600;
  const Posted posted = post(ledger, settings, {running, hour_of_job(1), longer, longer});
  EXPECT_EQ(std::pair(posted.charged, posted.corrected), std::pair(1UL, 1UL));
  EXPECT_EQ(net_cost(store, longer.key()).text(), "4");
  EXPECT_EQ(charged_run_count(store), 1);
  EXPECT_TRUE(open_run_keys(store).empty());
}

TEST_P(LedgerTest, TheTotalsOfEveryRangeOfDaysAreThoseOfItsEntries) {
  std::vector<JobRun> runs;
  std::vector<Day> days;
  for (Day day{20231220}; day <= Day{20240310}; day = day.next()) {
    JobRun& run = runs.emplace_back(hour_of_job(day.number));
    run.start = day.start();
    run.end = run.start + 3600;
    run.billing = 1 + std::ssize(days) * std::ssize(days);
    days.push_back(day);
  }
  post(ledger, settings, runs);
  for (size_t first = 0; first < days.size(); first += 13) {
    GroupedTotals expected;
    for (size_t last = first; last < days.size(); ++last) {
      expected[{days[last].text().substr(0, 7)}].charged += {runs[last].billing * 1'000'000};
      const Selection selection{{.shows_all_charges = true}, "", "", days[first], days[last]};
      GroupedTotals by_month = totals_by(store, {GroupBy::month}, selection);
      Money sum;
      for (const auto& [month, totals] : expected) {
        ASSERT_EQ(by_month[month].charged, totals.charged)
            << days[first].text() << days[last].text();
        sum += totals.charged;
      }
      ASSERT_EQ(totals_by(store, {GroupBy::user}, selection).at({"student"}).charged, sum);
    }
  }
}

TEST(Periods, AnyRangeInAYearNeedsFew) {
  const DayRange year{{20250101}, {20251231}};
  size_t most = 0;
  for (Day first{20250301}; first <= Day{20250430};
       first = Day::of(first.start() + 3 * 86400 + 7200)) {
    for (Day last{20250901}; last <= Day{20250930}; last = last.next())
      most = std::max(most, periods_for({first, last}, year, false).size());
  }
  EXPECT_LE(most, 17U);
}

TEST_P(LedgerTest, ARequestIsEnteredOnceHoweverOftenItIsSent) {
  FakeSlurm slurm;
  Storage other(directory / "other", database ? std::optional(new_database()) : std::nullopt,
                "lab");
  Billing billing(other, settings, slurm);
  const auto grant = [&](const std::string& id, const std::string& amount) {
    return answer(billing, server::Identity::administrator(0),
                  {{{"command", "grant"},
                    {"account", "physics"},
                    {"amount", amount},
                    {"reason", "test"},
                    {"id", id}}})
        .notes.at(0);
  };
  EXPECT_EQ(grant("a", "5"), "Entered: grant of 5.00 SU for account physics.");
  EXPECT_EQ(grant("a", "5"), "Already entered: grant of 5.00 SU for account physics.");
  EXPECT_TRUE(has(error_of([&] { grant("a", "6"); }), "belongs to another request"));
  EXPECT_TRUE(has(grant("b", "5"), "Entered"));
  EXPECT_EQ(available_to(*billing.reader(), "physics"), "10");
}

}  // namespace
}  // namespace steward::billing
