#include <gtest/gtest.h>

#include <array>

#include "jobinfo/advice.h"
#include "jobinfo/plain_words.h"

namespace steward::jobinfo {
namespace {

constexpr uint64_t kGib = uint64_t{1} << 30;

JobRecord hour_of_work() {
  return {.id = 7,
          .partition = "normal",
          .phase = JobRecord::Phase::ended,
          .state = "COMPLETED",
          .submit = 1000,
          .start = 1000,
          .end = 4600,
          .seconds_used = 3600,
          .minutes_allowed = 60,
          .node_count = 1,
          .cpus = 2,
          .memory = 65536,
          .memory_per_node = 65536};
}

StepRecord step(UnixTime start, UnixTime end, uint64_t bytes) {
  return {.node_count = 1,
          .tasks = 1,
          .start = start,
          .end = end,
          .cpu_seconds = 3600,
          .memory = bytes};
}

Strings advice(const JobRecord& record) {
  const jobinfo::Run run{record, Usage::of(record)};
  return advice_for(std::array{&run}, 30);
}

TEST(Advice, CountsStepsThatRanSideBySide) {
  JobRecord job = hour_of_work();
  job.steps = {step(1000, 2000, 6 * kGib), step(2000, 4600, 6 * kGib)};
  EXPECT_EQ(advice(job), Strings{"used 6G of 64G: try --mem=8G"});
  job.steps[1].start = 1500;
  EXPECT_EQ(advice(job), Strings{"used 12G of 64G: try --mem=15G"});
}

TEST(Advice, AllowsForTheFullestNode) {
  JobRecord job = hour_of_work();
  job.node_count = 2;
  job.memory *= 2;
  job.steps = {step(1000, 4600, 9 * kGib)};
  job.steps[0].node_count = job.steps[0].tasks = 2;
  job.steps[0].most_memory = {8 * kGib, "n1"};
  EXPECT_EQ(advice(job), Strings{"used 8G of 64G on a node: try --mem=10G"});
}

TEST(Advice, IsInTheTermsOfTheRequest) {
  JobRecord job = hour_of_work();
  job.memory_per_node.reset();
  job.memory_per_cpu = 32768;
  job.steps = {step(1000, 4600, 3 * kGib)};
  EXPECT_EQ(advice(job), Strings{"used 3G of 64G: try --mem-per-cpu=2G"});
}

TEST(Advice, NeverShrinksWhatFailedOrWasHardlySampled) {
  JobRecord job = hour_of_work();
  job.steps = {step(1000, 4600, kGib)};
  job.state = "FAILED";
  EXPECT_EQ(advice(job), Strings{});
  job.state = "COMPLETED";
  job.seconds_used = 40;
  EXPECT_EQ(advice(job), Strings{});
}

TEST(PlainWords, LimitsAreReadFromTheirNames) {
  const auto why = [](const char* reason) {
    return why_it_waits({.reason = reason, .priority = 1});
  };
  EXPECT_EQ(why("QOSMaxGRESPerUser"),
            "It would go over its QOS's limit on GPUs or other devices at a time for each user.");
  EXPECT_EQ(why("AssocGrpCPUMinutesLimit"),
            "Its account has too little left of its allowance of CPUs.");
  EXPECT_EQ(why("QOSMaxWallDurationPerJobLimit"),
            "It asks for more time than its QOS allows one job, and so cannot start.");
  EXPECT_EQ(why("SomethingNew"), "SomethingNew");
}

TEST(Combine, TheControllerIsMoreRecentAndAccountingHasTheSteps) {
  JobRecord stale = hour_of_work();
  stale.phase = JobRecord::Phase::running;
  stale.state = "RUNNING";
  stale.steps = {step(1000, 2000, kGib)};
  const Jobs jobs = combine({stale}, {hour_of_work()});
  ASSERT_EQ(jobs.size(), 1U);
  ASSERT_EQ(jobs[0].runs.size(), 1U);
  EXPECT_EQ(jobs[0].latest().state, "COMPLETED");
  EXPECT_EQ(jobs[0].latest().steps.size(), 1U);
}

TEST(Combine, AJobThatShrankIsMeasuredByWhatItHeld) {
  JobRecord large = hour_of_work();
  large.state = "RESIZING";
  large.cpus = 3;
  large.steps = {step(1000, 8200, kGib)};
  JobRecord small = hour_of_work();
  small.submit = small.start = large.end;
  small.cpus = 1;
  const Jobs jobs = combine({large, small}, {});
  ASSERT_EQ(jobs.at(0).runs.size(), 1U);
  EXPECT_EQ(Usage::of(jobs[0].latest()).cpu_efficiency, 0.25);
  EXPECT_EQ(advice(jobs[0].latest()), Strings{});
}

TEST(Combine, AnIdThatComesRoundToTheSameUserIsAnotherJob) {
  JobRecord later = hour_of_work();
  later.submit += 400 * 86400;
  Jobs jobs = combine({later, hour_of_work()}, {});
  keep_latest_submission(jobs);
  ASSERT_EQ(jobs.size(), 1U);
  EXPECT_EQ(jobs[0].runs[0].submit, later.submit);
}

}  // namespace
}  // namespace steward::jobinfo
