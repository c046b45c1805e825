#include <gtest/gtest.h>

#include <array>

#include "commands/jobinfo/advice.h"
#include "commands/jobinfo/explanation.h"
#include "commands/jobinfo/hardware.h"
#include "slurm/api/installation.h"
#include "slurm/client/history.h"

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
  return {.id = "0",
          .hosts = {"n1"},
          .node_count = 1,
          .tasks = 1,
          .start = start,
          .end = end,
          .cpu_seconds = 3600,
          .memory = bytes};
}

Strings advice(const JobRecord& record, Number cpus_per_core = 1, uint64_t interval = 30) {
  MeasuredRun run{record, JobUsage::of(record)};
  run.cpus_per_core = cpus_per_core;
  return advice_for(std::array{&std::as_const(run)}, interval);
}

TEST(Usage, MemoryAddsUpStepsThatOverlapAndEachNodeHasItsOwn) {
  JobRecord job = hour_of_work();
  job.node_count = 2;
  job.steps = {step(1000, 4600, 4 * kGib), step(2000, 3000, 3 * kGib), step(3000, 4000, kGib)};
  job.steps[1].hosts = {"n2"};
  const JobUsage usage = JobUsage::of(job);
  EXPECT_EQ(usage.memory, 7 * kGib);
  EXPECT_EQ(usage.memory_per_node, 5 * kGib);
}

TEST(Advice, IsNeverBasedOnIncompleteData) {
  JobRecord whole = hour_of_work();
  whole.cpus = 8;
  whole.steps = {step(1000, 4600, kGib), step(1000, 4600, kGib)};
  const std::string memory = "used 2G of 64G: try --mem=3G";
  const std::string cores =
      "kept 2.0 of 8 cores busy: ask for fewer, or check that the program runs in parallel";
  ASSERT_EQ(advice(whole), (Strings{memory, cores}));
  const auto advice_after = [&](const auto& change) {
    JobRecord job = whole;
    change(job);
    return advice(job);
  };
  EXPECT_EQ(advice_after([](JobRecord& job) { job.steps[1].memory.reset(); }), Strings{cores});
  EXPECT_EQ(advice_after([](JobRecord& job) { job.steps[1].cpu_seconds.reset(); }),
            Strings{memory});
  EXPECT_EQ(advice_after([](JobRecord& job) { job.steps[1].memory_includes_cache = true; }),
            Strings{cores});
  EXPECT_EQ(advice_after([](JobRecord& job) { job.node_count = 2; }), Strings{});
  EXPECT_EQ(advice_after([](JobRecord& job) {
              for (UnixTime start = 1000; start < 4600; start += 20) {
                job.steps.push_back(step(start, start + 20, 1));
                job.steps.back().cpu_seconds = 0;
              }
            }),
            Strings{cores});
  EXPECT_EQ(advice(whole, 1, 0), Strings{cores});
  EXPECT_EQ(advice(whole, std::nullopt), Strings{memory});
  EXPECT_EQ(advice(whole, 2), Strings{memory});
}

TEST(Explanation, APageCacheThatFillsTheLimitIsNotOutOfMemory) {
  JobRecord job = hour_of_work();
  job.state = "FAILED";
  job.wait_status = 9;
  job.steps = {step(1000, 4600, 64 * kGib)};
  EXPECT_TRUE(ran_out_of_memory({job, JobUsage::of(job)}));
  job.steps[0].memory_includes_cache = true;
  EXPECT_FALSE(ran_out_of_memory({job, JobUsage::of(job)}));
}

TEST(Hardware, WhereSlurmCountsThePageCache) {
  using slurm::memory_includes_cache;
  EXPECT_FALSE(memory_includes_cache({23, 2, 7}, "jobacct_gather/cgroup", ""));
  EXPECT_TRUE(memory_includes_cache({23, 11, 0}, "jobacct_gather/cgroup", ""));
  EXPECT_FALSE(memory_includes_cache({24, 11, 5}, "jobacct_gather/linux", ""));
  EXPECT_TRUE(memory_includes_cache({24, 11, 5}, "jobacct_gather/cgroup", "no_file_cache"));
  EXPECT_FALSE(memory_includes_cache({25, 11, 0}, "jobacct_gather/cgroup", "UsePss,No_File_Cache"));
}

TEST(Hardware, MigIsKnownByItsProfile) {
  for (const char* type : {"1g.10gb", "nvidia_a100_1c.3g.20gb", "h100_2g_20gb", "a100-mig"})
    EXPECT_TRUE(is_mig_type(type)) << type;
  for (const char* type : {"", "a100_80gb", "a10g", "nvidia_a100-sxm4-40gb", "mi250", "a10g_24gb"})
    EXPECT_FALSE(is_mig_type(type)) << type;
}

TEST(Sluid, IsThirteenDigitsOfBase32) {
  EXPECT_EQ(Sluid::parse("s000000000001Z").value_or(Sluid()).value, 63U);
  EXPECT_EQ(Sluid::parse("sFZZZZZZZZZZZZ").value_or(Sluid()).value, ~uint64_t{0});
  EXPECT_EQ(Sluid::parse("sEKNKTV3WPV500.batch").value_or(Sluid()).step, "batch");
  for (const char* text : {"s0000000000000", "sG000000000000", "s00000000000U1", "s1", "12",
                           "sEKNKTV3WPV500.", "sEKNKTV3WPV500.x"})
    EXPECT_FALSE(Sluid::parse(text)) << text;
}

TEST(Explanation, ACountedCauseMeansWhatJobinfoSaysAndHasNoNames) {
  const std::string nodes = "Nodes required for job are DOWN, DRAINED or reserved";
  for (const char* reason : {"Resources", "Priority", "ReqNodeNotAvail"}) {
    const JobRecord job{.reason = reason, .reason_detail = nodes, .priority = 1};
    EXPECT_EQ(cause_of_wait(job), "ReqNodeNotAvail");
    EXPECT_EQ(why_it_waits(job), meaning_of_reason("ReqNodeNotAvail") + " (" + nodes + ")");
  }
  const JobRecord other{.reason = "Resources", .reason_detail = "ada's limit", .priority = 1};
  EXPECT_EQ(cause_of_wait(other), "Other");
  EXPECT_EQ(why_it_waits(other), "ada's limit");
}

TEST(Advice, CountsConcurrentSteps) {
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
  job.steps[0].hosts = {"n1", "n2"};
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

TEST(Explanation, LimitsAreReadFromTheirNames) {
  const auto why = [](const char* reason) {
    return why_it_waits({.reason = reason, .priority = 1});
  };
  EXPECT_EQ(
      why("QOSMaxGRESPerUser"),
      "The job would exceed its QOS's limit on GPUs or other devices at a time for each user.");
  EXPECT_EQ(why("AssocGrpCPUMinutesLimit"),
            "The job's account has too little left of its allowance of CPUs.");
  EXPECT_EQ(why("QOSMaxWallDurationPerJobLimit"),
            "The job asks for more time than its QOS allows one job, and so cannot start.");
  EXPECT_EQ(why("SomethingNew"), "SomethingNew");
}

TEST(Combine, TheControllerIsMoreRecentAndAccountingHasTheSteps) {
  JobRecord stale = hour_of_work();
  stale.phase = JobRecord::Phase::running;
  stale.state = "RUNNING";
  stale.steps = {step(1000, 2000, kGib)};
  const JobHistories jobs = combine_records({stale}, {hour_of_work()});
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
  const JobHistories jobs = combine_records({large, small}, {});
  ASSERT_EQ(jobs.at(0).runs.size(), 1U);
  EXPECT_EQ(JobUsage::of(jobs[0].latest()).cpu_efficiency, 0.25);
  EXPECT_EQ(advice(jobs[0].latest()), Strings{});
}

TEST(Combine, AnIdThatIsReusedForTheSameUserIsAnotherJob) {
  JobRecord later = hour_of_work();
  later.submit += 400 * 86400;
  JobHistories jobs = combine_records({later, hour_of_work()}, {});
  keep_latest_submission(jobs);
  ASSERT_EQ(jobs.size(), 1U);
  EXPECT_EQ(jobs[0].runs[0].submit, later.submit);
}

}  // namespace
}  // namespace steward::jobinfo
