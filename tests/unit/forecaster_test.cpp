#include <gtest/gtest.h>

#include "fake_slurm.h"
#include "fake_time.h"
#include "server/billing/charger.h"
#include "server/billing/commands/commands.h"
#include "server/billing/ledger/cancellations.h"
#include "server/billing/rerun_actions.h"
#include "server/feed/follower.h"
#include "test_storage.h"

namespace steward::testing {
namespace {

using namespace std::chrono_literals;

constexpr UnixTime kMorning = 1'750'000'000;

/// A billing unit costs 1 a minute.
class ForecasterTest : public OnBothDatabases {
 protected:
  ForecasterTest() {
    billing.ledger();
    follower.add(charger);
    follower.round();
  }

  void grant(const std::string& amount) {
    billing::answer(
        billing, server::Identity::administrator(0),
        {{{"command", "grant"}, {"account", "physics"}, {"amount", amount}, {"reason", "test"}}});
  }

  JobRecord& submit(uint32_t id, uint64_t minutes) {
    return slurm.jobs.emplace_back(JobRecord{.id = id,
                                             .account = "physics",
                                             .partition = "normal",
                                             .submit = time.now(),
                                             .minutes_allowed = minutes,
                                             .priority = 1,
                                             .request = std::make_shared<JobSpec>()});
  }

  void start(JobRecord& job, uint64_t billing_units) const {
    job.phase = JobRecord::Phase::running;
    job.start = time.now();
    job.billing = billing_units;
  }

  billing::Forecaster::Result forecast() {
    feed::Poll poll(slurm, time);
    return forecaster.round(
        poll, *billing.settings(),
        [](const JobRecord&, const Cluster&, const AccountTree&) { return true; });
  }

  std::string available() {
    const Budget::Funds funds = forecast().budget.accounts.at("physics");
    return (funds.settled.value() - funds.recent).text();
  }

  FakeSlurm slurm;
  FakeTime time{kMorning};
  billing::Billing billing{
      storage,
      {.currency = "EUR", .prices = {{{.price = {60'000'000'000}}}}, .interval = 10s},
      slurm,
      time};
  billing::Forecaster forecaster{storage, time};
  billing::Charger charger{
      billing, [](const billing::Charger::Outcome& outcome) { EXPECT_EQ(outcome.error, ""); }};
  feed::Follower follower{slurm, time};
};
RUN_ON_BOTH_DATABASES(ForecasterTest);

TEST_P(ForecasterTest, WithoutAGrantTheQueueIsNotRead) {
  EXPECT_TRUE(forecast().budget.accounts.empty());
  EXPECT_EQ(slurm.queue_requests, 0);
}

TEST_P(ForecasterTest, AJobThatTheControllerStillReservesForIsKeptApart) {
  grant("100");
  submit(1, 10).tasks = TaskSet({1, 2, 3});
  time.advance(1min);
  submit(2, 5);
  const Budget::Funds funds = forecast().budget.accounts.at("physics");
  EXPECT_EQ(funds.settled.value().text(), "70");
  EXPECT_EQ(funds.recent.text(), "5");
}

TEST_P(ForecasterTest, ARunCountsOnceFromItsStartUntilItIsCharged) {
  grant("100");
  start(submit(1, 60), 1);
  EXPECT_EQ(available(), "40");
  time.advance(10min);
  slurm.jobs.clear();
  EXPECT_EQ(available(), "90");
  slurm.runs = {run_of(1, kMorning, kMorning + 8 * 60)};
  follower.round();
  EXPECT_EQ(available(), "92");
}

TEST_P(ForecasterTest, AResizedJobCountsForTheTimeThatIsLeft) {
  grant("100");
  JobRecord& job = submit(1, 30);
  start(job, 1);
  time.advance(10min);
  job.resized = time.now();
  job.billing = 2;
  EXPECT_EQ(available(), "60");
}

TEST_P(ForecasterTest, AJobWithNoTimeLimitCountsWithWhatItHasUsed) {
  grant("100");
  start(submit(1, kUnlimited), 2);
  time.advance(7min);
  EXPECT_EQ(available(), "86");
}

TEST_P(ForecasterTest, ARequeuedTaskIsHeldEvenWhileItsEpilogRuns) {
  grant("10");
  JobRecord& job = submit(7, 11);
  job.array_id = 5;
  job.tasks = TaskSet({2});
  job.restarts = 1;
  job.phase = JobRecord::Phase::ending;
  billing::execute(slurm, billing.ledger(), forecast().actions);
  EXPECT_EQ(slurm.held_jobs, Strings({"5_2"}));
}

TEST_P(ForecasterTest, ACancellationThatFailsIsNotShownAsDone) {
  const std::vector<billing::RerunAction> actions{
      {billing::RerunAction::Kind::cancel, {.id = 7, .uid = 1000}, "no money"}};
  const auto recorded_after_trying = [&](bool is_controller_up) {
    slurm.is_controller_up = is_controller_up;
    error_of([&] { billing::execute(slurm, billing.ledger(), actions); });
    return billing::cancellations_since(*billing.reader(), 1000, 0).size();
  };
  EXPECT_EQ(recorded_after_trying(false), 0U);
  EXPECT_EQ(recorded_after_trying(true), 1U);
  EXPECT_EQ(recorded_after_trying(false), 1U);
}

TEST_P(ForecasterTest, TheLastForecastStaysWhenTheControllerIsDown) {
  grant("100");
  submit(1, 10);
  forecast();
  slurm.is_controller_up = false;
  EXPECT_EQ(error_of([&] { forecast(); }), "slurmctld cannot be reached");
  EXPECT_EQ(forecaster.latest()->claims.size(), 1U);
}

}  // namespace
}  // namespace steward::testing
