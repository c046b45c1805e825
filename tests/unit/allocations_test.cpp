// Grants with dates and caps, through the commands of `steward bill`.
#include "bill_commands.h"
#include "policy/runtime/reservations.h"

namespace steward::testing {
namespace {

class AllocationTest : public BillCommandTest {
 protected:
  cli::Table grant_file(const std::string& text, Fields fields = {}) {
    fields.insert({{"file", "f.csv"}, {"reason", "test"}});
    cli::Table table;
    for (const billing::Request& part : billing::with_parts_of({fields}, text))
      table = run("grant", part.fields);
    return table;
  }

  JobRecord& queue_job(uint32_t id, uint64_t hours) {
    return slurm.jobs.emplace_back(JobRecord{.id = id,
                                             .uid = 7,
                                             .account = "physics",
                                             .partition = "normal",
                                             .submit = time.now(),
                                             .minutes_allowed = hours * 60,
                                             .priority = 1,
                                             .request = std::make_shared<JobSpec>()});
  }
};
RUN_ON_BOTH_DATABASES(AllocationTest);

TEST_P(AllocationTest, OnlyRunsWithinItsDatesDrawOnAGrant) {
  charge("2026-12-31", 500);
  charge("2027-01-01", 10);
  charge("2027-06-10", 1);
  grant(100, {{"from", "2027-01"}, {"until", "2027-06"}});
  EXPECT_EQ(balance(), "89.00");
  EXPECT_EQ(balance("periods"), "from 2027-01-01 until 2027-06-30");
  go_to("2027-06-30");
  EXPECT_EQ(balance(), "89.00");
  go_to("2027-07-01");
  EXPECT_EQ(balance(), "0.00");
  EXPECT_EQ(balance("periods"), "expired");
}

TEST_P(AllocationTest, LikelyMistakesGetANote) {
  const auto notes = [&](const std::string& command, const Fields& fields) {
    return join(run(command, fields).notes, " ");
  };
  EXPECT_FALSE(has(grant(5), "both count"));
  EXPECT_FALSE(has(grant(6), "both count"));
  EXPECT_TRUE(has(grant(5), "Entry 1 has the same amount and dates"));
  EXPECT_TRUE(has(notes("adjust", {{"account", "physics"}, {"amount", "3"}, {"reason", "credit"}}),
                  "The account pays this amount"));
  EXPECT_TRUE(has(notes("jobs", {{"user", "studnet"}}), "knows no user 'studnet'"));
  EXPECT_FALSE(has(notes("jobs", {{"user", "root"}}), "knows no user"));
}

TEST_P(AllocationTest, TheGrantThatExpiresFirstIsUsedFirst) {
  grant(1000);
  grant(100, {{"from", "2027-03-15"}, {"until", "2027-12"}});
  grant(50, {{"from", "2027-04"}, {"until", "2027-05-20"}});
  charge("2027-03-14", 1);
  charge("2027-03-15", 10);
  charge("2027-05-20", 20);
  charge("2027-05-21", 95);
  const cli::Table grants = run("balance", {{"grants", "yes"}});
  EXPECT_EQ(column_of(grants, "left"), "30.00 0.00 994.00");
  EXPECT_EQ(column_of(grants, "state"), "expired valid valid");
  EXPECT_EQ(balance(), "994.00");
}

TEST_P(AllocationTest, ARenewalStartsAfreshUntilANegativeGrantEndsIt) {
  EXPECT_TRUE(has(grant(100, {{"every", "quarter"}}), "each quarter from 2027-04-01"));
  charge("2027-04-01", 130);
  EXPECT_EQ(balance(), "-30.00");
  go_to("2027-07-01");
  EXPECT_EQ(balance(), "100.00");
  for (const Fields& wrong : {Fields(), {{"from", "2027-10"}, {"every", "month"}}})
    EXPECT_TRUE(has(error_of([&] { grant(-100, wrong); }), "of the grant that it reduces"));
  grant(-100, {{"from", "2027-10"}, {"every", "quarter"}});
  EXPECT_EQ(balance(), "100.00");
  go_to("2031-10-01");
  EXPECT_EQ(balance(), "0.00");
}

TEST_P(AllocationTest, EndingARenewalLeavesLaterGrantsAloneAndEndingACapLiftsIt) {
  for (const char* user : {"", "*"}) {
    grant(90, {{"every", "month"}, {"until", "2027-10-15"}, {"user", user}});
    grant(-90, {{"every", "month"}, {"from", "2027-08"}, {"user", user}});
  }
  grant(70, {{"every", "month"}, {"from", "2027-11"}});
  EXPECT_EQ(balance(), "90.00 90.00");
  go_to("2027-10-01");
  EXPECT_EQ(balance(), "0.00");
  go_to("2027-11-01");
  EXPECT_EQ(balance(), "70.00");
  grant(0, {{"user", "*"}});
  EXPECT_EQ(balance(), "70.00 0.00");
}

TEST_P(AllocationTest, AGrantWithOnlyAnEndBeginsTodayAndAFutureOneGivesAWarning) {
  EXPECT_TRUE(has(grant(5, {{"from", "2027-07"}}), "no grant that is valid today"));
  charge("2027-06-09", 500);
  EXPECT_FALSE(has(grant(100, {{"until", "2027-06"}}), "no grant"));
  EXPECT_EQ(balance(), "100.00");
}

TEST_P(AllocationTest, TheMoneyRunsOutAtThePresentRateOrWhenItExpires) {
  grant(170, {{"from", "2027-06"}, {"until", "2027-08"}});
  EXPECT_EQ(balance("runs_out"), "2027-09-01");
  charge("2027-06-04", 70);
  EXPECT_EQ(balance("runs_out"), "2027-06-20");
  grant(1'000'000, {{"from", "2027-06-15"}});
  EXPECT_EQ(balance("runs_out"), "");
}

TEST_P(AllocationTest, AUsersOwnCapReplacesTheOneForEachUserWhileItIsValid) {
  grant(1000);
  grant(10, {{"user", "*"}});
  grant(300, {{"user", "root"}, {"until", "2027-06"}});
  charge("2027-06-10", 4, 7);
  charge("2027-06-10", 100, 0);
  EXPECT_EQ(balance("user"), " * root user7");
  EXPECT_EQ(balance(), "896.00 10.00 200.00 6.00");
  EXPECT_EQ(column_of(run("statement", {{"by", "user"}}), "user"), "user0 user7");
  go_to("2027-07-01");
  EXPECT_EQ(balance(), "896.00 10.00 10.00 6.00");

  for (const auto& [uid, rows] : {std::pair(7U, "896.00 6.00"), {8U, "896.00 10.00"}}) {
    server::Identity member{uid};
    member.rights.accounts = {"physics"};
    EXPECT_EQ(column_of(run("balance", {}, member), "available"), rows);
  }
}

TEST_P(AllocationTest, TheSnapshotStaysRightAfterAGrantExpiresAndReservesForEachUser) {
  grant(100, {{"until", "2027-06"}});
  grant(40, {{"from", "2027-07-02"}});
  grant(30, {{"user", "*"}, {"until", "2027-06-20"}});
  std::string text;
  JsonWriter json(text);
  next_round().budget.write(json);
  policy::Reservations reservations;
  reservations.adopt(std::make_shared<Budget>(Budget::parse(text)), time.milliseconds());
  reservations.add({time.milliseconds() + 1, {"physics"}, {5'000'000}, 7});
  const auto left = [&](std::optional<uint32_t> uid, std::string_view day) {
    const UnixTime then = day_from(day).start();
    const auto amount = reservations.funds().available_to("physics", uid, then, then).settled;
    return amount ? amount->text() : "no limit";
  };
  EXPECT_EQ(left({}, "2027-06-30"), "95");
  EXPECT_EQ(left({}, "2027-07-01"), "-5");
  EXPECT_EQ(left({}, "2027-07-02"), "35");
  EXPECT_EQ(left(7, "2027-06-20"), "25");
  EXPECT_EQ(left(8, "2027-06-20"), "30");
  EXPECT_EQ(left(7, "2027-06-21"), "no limit");
}

TEST_P(AllocationTest, AJobThatWaitsUntilItWouldOutlastItsGrantIsHeldUntilThereIsANewOne) {
  using Kind = billing::RerunAction::Kind;
  grant(100, {{"until", "2027-06"}});
  queue_job(1, 48);
  queue_job(2, 1);
  go_to("2027-06-28");
  EXPECT_TRUE(next_round().actions.empty());
  go_to("2027-06-29");
  const auto actions = next_round().actions;
  ASSERT_EQ(actions.size(), 1U);
  EXPECT_TRUE(actions[0].job.id == 1 && actions[0].kind == Kind::hold);

  JobRecord& job = slurm.jobs[0];
  job.priority = 0;
  job.admin_comment = actions[0].admin_comment();
  EXPECT_TRUE(next_round().actions.empty());
  job.minutes_allowed = 60;
  EXPECT_EQ(next_round().actions.at(0).kind, Kind::release);
  job.minutes_allowed = 48 * 60;
  grant(100, {{"from", "2027-07"}});
  EXPECT_EQ(next_round().actions.at(0).kind, Kind::release);
}

TEST_P(AllocationTest, PastDaysAreReadAgainOnlyWhenTheyChange) {
  grant(100, {{"from", "2027-03-15"}});
  next_round();
  const auto first = forecaster.latest()->past;
  charge("2027-06-10", 1);
  EXPECT_EQ(next_round().budget.accounts.at("physics").settled.value().text(), "99");
  EXPECT_EQ(forecaster.latest()->past, first);
  charge("2027-03-14", 20);
  charge("2027-03-15", 10);
  EXPECT_EQ(next_round().budget.accounts.at("physics").settled.value().text(), "89");
}

TEST_P(AllocationTest, AFileIsEnteredOnceAndWholeOrNotAtAll) {
  const std::string start = "account,amount,from,until\nphysics,100,2027-01,2027-12\n";
  const std::string error = error_of([&] {
    grant_file(start + "phisics,1,,\nphysics,1,2027-02-30,\nphysics,1,,2027-12\nphysics,,,\n");
  });
  for (const char* cause :
       {"f.csv:3: Slurm has no account 'phisics'; did you mean", "f.csv:4: 'from' is a date",
        "f.csv:5: this row needs a date", "f.csv:6: an amount is"})
    EXPECT_TRUE(has(error, cause)) << error;
  EXPECT_TRUE(has(error_of([&] { grant_file(start + "physics,100,2027-01-01,2027-12-31\n"); }),
                  "f.csv:3: an earlier row"));
  EXPECT_EQ(column_of(grant_file(start, {{"dry-run", "yes"}}), "state"), "new");
  EXPECT_EQ(balance(), "");

  grant_file(start);
  EXPECT_EQ(grant_file(start + "physics,7,,\n").notes[0],
            "Entered 1 grant; the ledger had 1 already.");
  EXPECT_TRUE(has(error_of([&] { grant_file(replaced(start, "100", "150")); }),
                  "f.csv:2: the ledger has a grant of 100.00"));
  for (int repeat = 0; repeat < 2; ++repeat)
    grant_file("account,amount,from,until,id\nphysics,50,2027-01,2027-12,more\n");
  EXPECT_EQ(balance(), "157.00");
}

TEST_P(AllocationTest, AFileReadsAsSpreadsheetsSaveIt) {
  for (const std::string& text :
       Strings{"Grants \"2027\"\n\n Account , "
               "AMOUNT,From,#PI,\n\"Physics\",12.5,2027/01/31,\"a,\"\"\nb\",\n,,,,",
               "sep=;\naccount;amount;from\nphysics;12,50;31.01.2027\n",
               "account\tamount\tfrom\t#note\nphysics\t12.5\t2027-01-31 00:00:00\t" +
                   std::string(20'000, 'x')}) {
    const cli::Table table = grant_file(text, {{"dry-run", "yes"}});
    EXPECT_EQ(column_of(table, "amount") + " " + column_of(table, "from"), "12.50 2027-01-31");
  }
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"account;amount\nphysics;-250.000", "is not clear"},
           {"account;amount\nphysics;1.500", "f.csv:2: the amount '1.500' is not clear"},
           {"account,amount\nphysics,\"1,500\"", "f.csv:2: the amount '1,500' is not clear"},
           {"account,amount\nphysics,1,500", "f.csv:2: the cell '500' is in a column with no name"},
           {"account,amount,from\nphysics,1,01/02/2027", "YYYY-MM-DD"},
           {"account,amount,untill\nphysics,1,2027-12", "f.csv:1: there is no column 'untill'"},
           {"account,amount\n\nphysics,\"1\n", "f.csv:3: a quote is not closed"},
           {"physics,1\n", "no row has the names of the columns"}}) {
    const std::string& content = text;
    EXPECT_TRUE(has(error_of([&] { grant_file(content); }), cause)) << text;
  }
}

}  // namespace
}  // namespace steward::testing
