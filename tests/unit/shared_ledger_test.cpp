// Several processes and clusters with one PostgreSQL.
#include <unistd.h>

#include "fake_slurm.h"
#include "ledger_support.h"
#include "server/billing/balances.h"
#include "server/billing/commands/commands.h"
#include "server/billing/ledger/accounts.h"
#include "server/billing/ledger/backups.h"
#include "server/billing/ledger/invoices.h"
#include "server/billing/ledger/schema.h"
#include "server/daemon/move_data.h"
#include "server/notify/outbox.h"

namespace steward::billing {
namespace {

using namespace steward::testing;

class TwoClusters : public ::testing::Test {
 protected:
  TwoClusters() {
    first.write([](Store& store) {
      update_account_tree(store, {{{"root", ""}, {"science", "root"}, {"physics", "science"}}});
    });
    second.write([](Store& store) {
      update_account_tree(
          store, {{{"root", ""}, {"science", "root"}, {"physics", "root"}, {"optics", "science"}}});
    });
  }

  void charge(Ledger& ledger, const std::string& account, int64_t amount) {
    JobRun run = hour_of_job(++jobs[ledger.cluster()], ledger.cluster());
    run.account = account;
    run.billing = amount;
    ASSERT_EQ(post(ledger, settings, {run}).charged, 1U);
  }

  static std::string available(const Storage& storage, const std::string& account) {
    return available_to(*Ledger::open_for_reading(storage), account);
  }

  /// The first and the last but one column of each row.
  std::string statement(steward::billing::Request request,
                        const server::Identity& caller = server::Identity::administrator(0)) {
    request.fields["command"] = "statement";
    Billing billing(first_storage, settings, slurm);
    Strings rows;
    for (const Strings& row : answer(billing, caller, request).rows)
      rows.push_back(row.front() + "=" + row[row.size() - 2]);
    return join(rows, " ");
  }

  TemporaryDirectory directory;
  DatabaseLogin database = new_database();
  Storage first_storage{directory / "first", database, "lab"};
  Storage second_storage{directory / "second", database, "lab2"};
  Ledger first{first_storage, "SU"};
  Ledger second{second_storage, "SU"};
  Settings settings = settings_from("price: 1");
  FakeSlurm slurm;
  std::map<std::string, int64_t> jobs;
};

TEST_F(TwoClusters, NeverIssueTheSameInvoiceNumber) {
  const auto issue = [](Ledger& ledger, const std::string& number) {
    const std::vector<IssuedInvoice> invoices{{1, number, "physics"}};
    return error_of([&] {
      ledger.write([&](Store& store) { save_invoices(store, {20270301}, invoices, 0, "root"); });
    });
  };
  EXPECT_EQ(issue(first, "HPC-000001"), "");
  EXPECT_TRUE(has(issue(second, "HPC-000001"), "cluster lab has already issued"));
  EXPECT_EQ(issue(second, "GPU-000001"), "");
}

TEST_F(TwoClusters, AnIdFromTheOtherClusterDoesNotPassForAnEntryOnThisOne) {
  charge(first, "physics", 1);
  charge(second, "physics", 1);
  const auto adjust = [&](Storage& storage) {
    Billing billing(storage, settings, slurm);
    return error_of([&] {
      answer(billing, server::Identity::administrator(0),
             {{{"command", "adjust"},
               {"account", "physics"},
               {"amount", "5"},
               {"reason", "test"},
               {"id", "a"}}});
    });
  };
  EXPECT_EQ(adjust(first_storage), "");
  EXPECT_EQ(adjust(first_storage), "");
  EXPECT_TRUE(has(adjust(second_storage), "was used on cluster lab,"));
}

TEST_F(TwoClusters, AStatementFollowsEachClustersOwnHierarchy) {
  charge(first, "physics", 1);
  charge(second, "physics", 10);
  charge(second, "optics", 100);
  EXPECT_EQ(statement({{{"by", "cluster"}}}), "lab=1.00 lab2=110.00");
  EXPECT_EQ(statement({{{"cluster", "lab2"}}}), "optics=100.00 physics=10.00");
  EXPECT_EQ(statement({{{"account", "science"}}}), "science=101.00");
  EXPECT_EQ(statement({{{"tree", "yes"}}}),
            "optics=100.00 physics=11.00 root=111.00 science=101.00");
  EXPECT_TRUE(has(error_of([&] { statement({{{"cluster", "lab3"}}}); }), "it has lab, lab2"));
}

TEST_F(TwoClusters, TheSameUidOnAnotherClusterIsNotTheSamePerson) {
  JobRun own = hour_of_job(1, "lab2");
  own.user = "root";
  post(second, settings, {own, hour_of_job(2, "lab2")});
  EXPECT_EQ(statement({{{"by", "user"}}}, {0}), "root=2.00");
}

TEST_F(TwoClusters, EachUsesItsOwnGrantsFirstAndThenThoseToAll) {
  add_grant(second, "science", 30, "lab2");
  charge(second, "optics", 20);
  EXPECT_EQ(available(first_storage, "science"), "no limit");

  add_grant(first, "science", 100, kAllClusters);
  EXPECT_EQ(available(first_storage, "science"), "100");
  EXPECT_EQ(available(second_storage, "science"), "110");

  second.write([](Store& store) { save_claims(store, {{"optics", {25'000'000}}}); });
  charge(second, "physics", 1000);  // It is not below science on that cluster.
  charge(first, "physics", 5);
  EXPECT_EQ(available(first_storage, "science"), "80");
  EXPECT_EQ(available(second_storage, "science"), "105");
}

TEST_F(TwoClusters, OneThatOverdrawsLeavesTheOtherItsOwnGrants) {
  add_grant(first, "physics", 7);
  add_grant(first, "physics", 100, kAllClusters);
  charge(second, "physics", 5000);
  EXPECT_EQ(available(first_storage, "physics"), "7");
}

TEST_F(TwoClusters, TheQueueOfOneThatIsSilentForAWeekNoLongerCounts) {
  add_grant(first, "physics", 100, kAllClusters);
  second.write([](Store& store) { save_claims(store, {{"physics", {25'000'000}}}); });
  for (const auto& [days, left] : {std::pair(5, "75"), {8, "100"}}) {
    const UnixTime now = unix_time() + int64_t{days} * 86400;
    first.write([&](Store& store) { set_mark(store, Mark::followed, now); });
    EXPECT_EQ(available(first_storage, "physics"), left);
  }
}

TEST_F(TwoClusters, AFileIsNotIgnoredEvenIfTheDatabaseHasALedgerToo) {
  Storage file(directory / "first", std::nullopt, "lab");
  const Ledger forgotten(file, "SU");
  EXPECT_TRUE(has(error_of([&] { Ledger(first_storage, "SU"); }), "the ledger is still in"));
}

TEST_F(TwoClusters, EachHasItsOwnPositionAndMessages) {
  second.write([](Store& store) {
    set_mark(store, Mark::followed, kNoon);
    notify::enqueue(store, notify::kJobEnds, {"id", "type", "{}"});
  });
  const auto store = Ledger::open_for_reading(first_storage);
  EXPECT_EQ(read_mark(*store, Mark::followed), 0);
  EXPECT_TRUE(notify::waiting_in(*store, notify::kJobEnds, 0, 9).ids.empty());
  EXPECT_EQ(notify::outbox_size(*Ledger::open_for_reading(second_storage)), 1);
}

TEST_F(TwoClusters, AThirdNeedsTheSameCurrencyAndEachHasOneWriter) {
  Storage third(directory / "third", database, "lab3");
  EXPECT_TRUE(has(error_of([&] { Ledger(third, "EUR"); }), "is kept for the currency SU, not EUR"));
  Storage again(directory / "first", database, "lab");
  EXPECT_TRUE(has(error_of([&] { Ledger(again, "SU"); }), "already has a writer"));
}

TEST_F(TwoClusters, ABackupRestoresBothIntoAnEmptyDatabase) {
  add_grant(first, "physics", 100, kAllClusters);
  charge(first, "physics", 1);
  charge(second, "physics", 10);
  back_up_and_rotate(*Ledger::open_for_reading(first_storage), directory / "copy.db", 2);
  charge(second, "physics", 20);
  back_up_and_rotate(*Ledger::open_for_reading(first_storage), directory / "copy.db", 2);

  Sqlite copy(directory / "copy.db.1", Sqlite::Access::read);
  EXPECT_TRUE(
      has(error_of([&] { server::copy_ledger(copy, first_storage); }), "already has a ledger"));
  Storage restored(directory / "first", new_database(), "lab");
  server::copy_ledger(copy, restored);
  EXPECT_EQ(available(restored, "physics"), "89");
  EXPECT_TRUE(has(error_of([&] {
                    back_up_and_rotate(*Ledger::open_for_reading(restored), directory / "copy.db",
                                       2);
                  }),
                  "no backup was made"));
  Ledger ledger(restored, "SU");
  charge(ledger, "physics", 2);
  EXPECT_EQ(available(restored, "physics"), "87");
}

TEST_F(TwoClusters, AThirdMovesInWithItsFileWhileTheOthersGoOn) {
  charge(first, "physics", 1);
  Storage file(directory / "third", std::nullopt, "lab3");
  {
    Ledger ledger(file, "SU");
    add_grant(ledger, "physics", 50, "lab3");
    charge(ledger, "physics", 7);
  }
  Storage moved(directory / "third", database, "lab3");
  EXPECT_TRUE(has(error_of([&] { Ledger(moved, "SU"); }), "steward bill migrate --to"));
  server::copy_all_data(file, moved, std::chrono::seconds(15));
  charge(first, "physics", 2);
  EXPECT_EQ(statement({{{"by", "cluster"}}}), "lab=3.00 lab3=7.00");
  EXPECT_EQ(available(moved, "physics"), "43");
}

TEST(TableCopy, FindsARowThatTheTargetHasChanged) {
  const TemporaryDirectory directory;
  Storage file(directory / "state", std::nullopt, "lab");
  Ledger ledger(file, "SU");
  post(ledger, settings_from("price: 1"), {hour_of_job(1)});
  Storage database(directory / "state", new_database(), "lab");
  database.writer(ledger_schema())->write([](Store& store) {
    store.run_script(R"(CREATE FUNCTION damage() RETURNS trigger LANGUAGE plpgsql AS
                          $$ BEGIN new.name = 'other'; RETURN new; END $$;
        CREATE TRIGGER damage BEFORE INSERT ON entries FOR EACH ROW EXECUTE FUNCTION damage())");
  });
  EXPECT_TRUE(has(error_of([&] { server::copy_ledger(*Ledger::open_for_reading(file), database); }),
                  "the table entries in"));
  EXPECT_TRUE(cluster_names(*database.reader(ledger_schema())).empty());
}

TEST(Lease, StaysWithALiveHolderThroughALongTransaction) {
  constexpr Milliseconds kSilence{1500};
  const DatabaseLogin database = new_database();
  Lease holder(database, "lab", kSilence);
  Lease other(database, "lab", kSilence);
  ASSERT_TRUE(holder.try_acquire());
  EXPECT_TRUE(has(error_of([&] { other.write([](Store&) {}); }), "no longer has the right"));
  holder.write([&](Store&) {
    const Clock::time_point until = Clock::now() + 2 * kSilence;
    EXPECT_TRUE(eventually([&] { return other.try_acquire() || Clock::now() > until; }));
  });
  EXPECT_FALSE(holder.is_lost());
  EXPECT_TRUE(has(other.holder(), std::to_string(getpid())));
}

TEST(Lease, IsRefusedToAnotherClusterWithTheSameName) {
  const DatabaseLogin database = new_database();
  Lease holder(database, "lab");
  holder.require_same_cluster({"a1", "a2"});
  ASSERT_TRUE(holder.try_acquire());
  Lease other(database, "lab");
  EXPECT_NO_THROW(other.require_same_cluster({"a2", "a3"}));
  EXPECT_TRUE(has(error_of([&] { other.require_same_cluster({"b1"}); }), "controllers: a1 a2"));
}

TEST(Lease, IsTakenFromASilentHolderWhoseTransactionIsThenLost) {
  const DatabaseLogin database = new_database();
  Lease holder(database, "lab", std::chrono::hours(1));  // It beats every four minutes.
  Lease other(database, "lab", Milliseconds(300));
  ASSERT_TRUE(holder.try_acquire());
  EXPECT_THROW(holder.write([&](Store& store) {
    store.run_script("CREATE TABLE late (number INTEGER)");
    EXPECT_TRUE(eventually([&] { return other.try_acquire(); }));
  }),
               Error);
  EXPECT_TRUE(holder.is_lost());
  EXPECT_EQ(Postgres(database, Postgres::Role::reader, "")
                .integer("SELECT 1 WHERE to_regclass('late') IS NULL"),
            1);
}

}  // namespace
}  // namespace steward::billing
