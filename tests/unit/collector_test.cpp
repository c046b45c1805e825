#include "server/metrics/collector.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "fake_slurm.h"
#include "fake_time.h"
#include "support.h"

namespace steward::testing {
namespace {

using namespace std::chrono_literals;
using metrics::Snapshot;

constexpr UnixTime kEvening = 1'750'000'000;

class CollectorTest : public ::testing::Test {
 protected:
  CollectorTest() {
    slurm.jobs = {{.id = 1,
                   .account = "physics",
                   .partition = "normal",
                   .phase = JobRecord::Phase::running,
                   .cpus = 4}};
    slurm.nodes.nodes = {{.name = "n1"}};
  }

  const Snapshot& poll_after(Milliseconds delay) {
    time.advance(delay);
    feed.follower().round();
    feed::Poll poll(slurm, time);
    collector.on_poll(poll);
    return *published;
  }

  /// It reserves one CPU for 1000 seconds.
  void finish(uint32_t id, UnixTime end, double cpu_seconds) {
    slurm.runs.push_back(run_of(id, end - 1000, end));
    slurm.records.push_back(
        {.id = id,
         .account = "physics",
         .phase = JobRecord::Phase::ended,
         .submit = end - 1000,
         .start = end - 1000,
         .end = end,
         .seconds_used = 1000,
         .cpus = 1,
         .steps = {{.id = "0", .start = end - 1000, .end = end, .cpu_seconds = cpu_seconds}}});
  }

  FakeSlurm slurm;
  FakeTime time{kEvening};
  feed::Feed feed{slurm, time};
  std::shared_ptr<const Snapshot> published;
  metrics::Collector collector{
      {},
      {.read_billing =
           [] { return metrics::BillingSummary{.by_account = {{"physics", {Money{5}, 60}}}}; },
       .publish =
           [this](const metrics::Publication& made, feed::Poll& /*poll*/) {
             published = std::make_shared<Snapshot>(made.for_monitoring());
           }},
      feed,
      slurm.local,
      time};
};

TEST_F(CollectorTest, AFailedSourceKeepsItsLastValueAndTheOthersContinue) {
  poll_after(0s);
  slurm.is_controller_up = false;
  const Snapshot& snapshot = poll_after(30s);
  EXPECT_EQ(snapshot.jobs.fresh(), nullptr);
  EXPECT_EQ(snapshot.jobs.value->all.cpus, 4U);
  EXPECT_EQ(snapshot.problem(time.now()), "the jobs were last read 30 seconds ago");
  EXPECT_TRUE(snapshot.efficiency.is_up && snapshot.billing.is_up);
  EXPECT_EQ(slurm.queue_requests, 1);
}

TEST_F(CollectorTest, AProblemWithTheStatisticsEndsWhenTheirFileIsRemoved) {
  const TemporaryDirectory directory;
  write_file(directory / "stats.json", "{");
  collector.reconfigure({.policy_statistics = directory / "stats.json"});
  poll_after(0s);
  EXPECT_TRUE(collector.problems().all().contains("metrics: policy"));
  std::filesystem::remove(directory / "stats.json");
  poll_after(30s);
  EXPECT_TRUE(collector.problems().all().empty());
}

TEST(PolicyCounts, AreInTheUsualFileIfOnlyThatWasWritten) {
  const TemporaryDirectory directory;
  const auto path = [&] {
    return metrics::PolicyCounts::path_of(directory / "own.json", directory / ".");
  };
  make_directory(directory / "steward");
  write_file(directory / "steward/policy-stats.json", "");
  EXPECT_EQ(path(), directory / "./steward/policy-stats.json");
  write_file(directory / "own.json", "");
  EXPECT_EQ(path(), directory / "own.json");
}

TEST_F(CollectorTest, AccountsAreHiddenUntilSlurmdbdHasAnswered) {
  slurm.is_slurmdbd_up = false;
  EXPECT_TRUE(poll_after(0s).jobs.value->by_account.empty());
  slurm.is_slurmdbd_up = true;
  EXPECT_TRUE(poll_after(30s).jobs.value->by_account.contains("physics"));
}

TEST_F(CollectorTest, NewPrivateDataHoldsFromTheNextPoll) {
  EXPECT_EQ(poll_after(0s).billing.value->by_account.at("physics").cost, std::nullopt);
  slurm.accounting_privacy.usage = true;
  EXPECT_TRUE(poll_after(30s).billing.value->by_account.empty());
  slurm.controller_privacy.jobs = true;
  const Snapshot& snapshot = poll_after(30s);
  EXPECT_FALSE(snapshot.jobs.value.has_value());
  EXPECT_TRUE(snapshot.nodes.value.has_value());
}

TEST_F(CollectorTest, EfficiencyCountsALateRecordOnceAndForgetsItAfterADay) {
  const auto cpu_after = [&](Milliseconds delay) {
    return poll_after(delay).efficiency.value->at("physics").cpu();
  };
  finish(1, kEvening - 7200, 250);
  EXPECT_EQ(cpu_after(0s), 0.25);
  finish(2, kEvening - 3 * 3600, 750);
  EXPECT_EQ(cpu_after(1h), 0.5);
  EXPECT_EQ(cpu_after(1h), 0.5);
  EXPECT_TRUE(poll_after(24h).efficiency.value->empty());
}

TEST(Access, RightsComeFromSlurmdbdWhenTheControllerIsDownAndAreNeverAssumed) {
  FakeSlurm slurm;
  slurm.rights[61001].is_operator = true;
  slurm.is_controller_up = false;
  EXPECT_TRUE(server::visibility_of(server::identify(slurm, 61001, {})).shows_all_charges);

  slurm.is_slurmdbd_up = false;
  const server::Identity unknown = server::identify(slurm, 61001, {});
  EXPECT_EQ(unknown.rights_error, "slurmdbd cannot be reached");
  EXPECT_FALSE(server::visibility_of(unknown).shows_all_charges);
  EXPECT_EQ(server::visibility_of(unknown).own_uid, 61001U);
}

}  // namespace
}  // namespace steward::testing
