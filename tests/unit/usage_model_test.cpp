// Series, the measurement of a whole run, its waste and its advice.
#include "commands/jobinfo/advice.h"
#include "commands/jobinfo/measured_text.h"
#include "core/model/measurement_format.h"
#include "server/usage/idle_rule.h"
#include "server/usage/waste.h"
#include "support.h"
#include "usage_support.h"

namespace steward::usage {
namespace {

using testing::ended_job;
using testing::gpu_of;
using testing::report_of;

float highest_value(const Series& series, Metric metric) {
  return std::ranges::max(series.line({metric}), {}, &Series::Point::value).value;
}

TEST(UsageSeries, APeakAndAGapSurviveAMonthAndPacking) {
  Series series(10);
  for (int sample = 0; sample < 30 * 8640; ++sample) {
    const Span time = Span{0, 10}.shifted(sample * 10.0);
    if (sample / 8640 == 10) continue;
    series.add({Metric::memory}, time, sample == 1234 ? 0x1p36 : 0x1p30);
    series.add({Metric::cpu}, time, sample % 2 * 4);
  }
  EXPECT_LE(series.size(), Series::kMostPoints);
  const Series copy = Series::unpack(Series::unpack(series.packed(2000)).packed(2000));
  EXPECT_EQ(highest_value(copy, Metric::memory), 0x1p36);
  EXPECT_NEAR(highest_value(copy, Metric::cpu), 2, 0.011);
  EXPECT_TRUE(copy.line({Metric::cpu})[static_cast<size_t>(10.5 * 86400 / copy.step())].is_gap());
  EXPECT_EQ(highest_value(Series::unpack(series.packed(1)), Metric::memory), 0x1p36);
}

TEST(UsageSeries, ASumHasAGapWhereOneNodeHas) {
  const JobRecord job = ended_job(40, 2);
  std::vector reports{report_of(job, 1), report_of(job, 1, "n2")};
  for (NodeReport& report : reports) {
    Series series(10);
    series.add({Metric::cpu}, {0, 10}, 1);
    series.add({Metric::cpu}, {report.node == "n1" ? 10.0 : 20.0, 40}, 3);
    series.add({Metric::memory}, {0, 40}, report.node == "n1" ? 0x1p20 : 0x1p22);
    report.series = series.packed(2000);
  }
  const Series all = series_of(job, reports);
  EXPECT_EQ(jobinfo::sparkline(all.line({Metric::cpu}), 7), "▃ ▇▇");
  EXPECT_EQ(highest_value(all, Metric::memory), 0x1p22);
}

TEST(UsageMeasurement, IsIdleOnlyWhileEveryNodeIsKnownToBe) {
  const JobRecord job = ended_job(1000, 2);
  std::vector reports{report_of(job, 1), report_of(job, 1, "n2")};
  reports[0].idle_cpus = {{0, 300}, {500, 1000}};
  reports[1].idle_cpus = {{200, 1000}};
  EXPECT_EQ(Measurement::of(job, reports).value().idle_cpus, (IdleSpans{{200, 300}, {500, 1000}}));
  reports.pop_back();
  const Measurement half = Measurement::of(job, reports).value();
  EXPECT_TRUE(half.idle_cpus.empty());
  EXPECT_FALSE(half.is_complete);
}

TEST(UsageMeasurement, AReportBelongsToTheNearestRunOnItsNode) {
  const JobRecord first = ended_job(100);
  JobRecord second = first;
  second.start += 110;
  second.end += 110;
  std::vector reports{report_of(first, 1), report_of(second, 2), report_of(second, 3, "n5")};
  reports[1].began -= 20'000;  // This node's clock is behind.
  const std::vector<NodeReport> own = reports_of(second, {"n1"}, {&first, &second}, reports);
  ASSERT_EQ(own.size(), 1U);
  EXPECT_EQ(own[0].use.cpu_seconds, 200);
}

TEST(UsageFormats, AStoredRowReadsAsItWasWritten) {
  const RecordedRun run = read_recorded_run(
      R"([[7,5,0,0,"align",1000,100,"student","physics","normal","",4,"COMPLETED",0,null,"","",10,10,20,80,60,)"
      R"(90,"n1",1,4,0,[],4096,4096,null,1,1,0,null,[]],"3",1,"high",[1500000],[1,1,60,[120,2,1024,0],[1024,"n1"]],"new"])");
  EXPECT_EQ(run.record.label(), "5_3");
  EXPECT_EQ(run.record.seconds_used, 60);
  EXPECT_EQ(run.record.memory, 4096U);
  EXPECT_EQ(run.cost, Money{1'500'000});
  EXPECT_EQ(run.measurement.value().total.cpu_seconds, 120);
  EXPECT_EQ(run.measurement.value().fullest_node.node, "n1");
  EXPECT_THROW(read_node_report(R"([7,"n1",1e300])"), Error);
}

struct GpuRun {
  JobRecord job = ended_job(3600);
  std::vector<NodeReport> reports{report_of(job, 4)};

  explicit GpuRun(std::vector<GpuUse> gpus) {
    job.gpus = gpus.size();
    job.memory = 1200;
    reports[0].gpus = std::move(gpus);
  }

  Waste waste(const std::string& weights, Tariff::Combine combine = Tariff::Combine::sum,
              uint64_t threads = 1) const {
    return waste_of(
        {.record = job, .cost = Money{1000}, .measurement = Measurement::of(job, reports)},
        {threads}, {.combine = combine, .elsewhere = {.weights = weights}});
  }

  std::string advice() const {
    MeasuredRun run{job};
    run.cpus_per_core = 1;
    run.measurement = std::make_shared<Measurement>(Measurement::of(job, reports).value());
    run.usage.prefer(*run.measurement, run);
    return join(jobinfo::advice_for(std::array{&std::as_const(run)}, 30), "\n");
  }
};

TEST(UsageWaste, IsWhatTheBillingWeightsWouldHaveSaved) {
  GpuRun run({gpu_of("0", 3600, 0.25)});
  EXPECT_EQ(run.waste("").wasted, Money());
  EXPECT_EQ(run.waste("").unused_gpu_seconds, 2700);
  EXPECT_EQ(run.waste("CPU=1,GRES/gpu=16").wasted, Money{600});
  EXPECT_EQ(run.waste("CPU=2,GRES/gpu=16", Tariff::Combine::max_tres).wasted, Money{500});
  run.reports[0].gpus[0].busy = {};
  EXPECT_EQ(run.waste("CPU=1,GRES/gpu=16").wasted, Money());
  run.reports[0].use.cpu_seconds = 2 * 3600;
  EXPECT_EQ(run.waste("").wasted, Money{500});
  EXPECT_EQ(run.waste("", Tariff::Combine::sum, 2).wasted, Money());
  run.reports[0].gap_seconds = 1000;
  EXPECT_EQ(run.waste("").runs, 0);
}

TEST(UsageWaste, LeavesOutSuspensionsAndNodesThatWereGivenBack) {
  GpuRun run({gpu_of("0", 3600, 0.5)});
  run.job.seconds_used = 1800;
  EXPECT_EQ(run.waste("").unused_gpu_seconds, 0);
  run.job.cpu_seconds_held = 1800;
  EXPECT_EQ(run.waste("").gpu_seconds, 450);
}

TEST(UsageAdvice, CoversIdleAndOversizedGpus) {
  EXPECT_EQ(GpuRun({gpu_of("0", 3600, 0.9)}).advice(), "");
  EXPECT_EQ(GpuRun({gpu_of("0", 3600, 0)}).advice(),
            "never used its GPU: check that the program can use a GPU, or ask for none");
  EXPECT_EQ(GpuRun({gpu_of("0", 600, 0)}).advice(), "");
  EXPECT_EQ(GpuRun({gpu_of("0", 3600, 0), gpu_of("1", 3600, 1)}).advice(),
            "used 1 of its 2 GPUs: ask for 1, or check that the program can use more");
  EXPECT_EQ(GpuRun({gpu_of("0", 3600, 0.1, 6)}).advice(),
            "used 10% of its GPU and 6G of its 80G: a smaller GPU or a MIG slice with 8G would do");
  EXPECT_EQ(GpuRun({gpu_of("0/3", 3600, 0.1, 6)}).advice(), "");
}

TEST(UsageAdvice, AJobThatTimedOutWhileIdleIsNotToldToAskForMoreTime) {
  GpuRun run({gpu_of("0", 3600, 0.5)});
  run.reports[0].idle_gpus = {{1800, 3600}};
  EXPECT_EQ(run.advice(),
            "used no GPU in the last 00:30:00 of 01:00:00: move that part into a job without GPUs");
  run.reports[0].idle_cpus = {{2400, 3600}};
  run.job.state = "TIMEOUT";
  run.job.minutes_allowed = 60;
  EXPECT_EQ(run.advice(),
            "did nothing in the last 00:20:00 of 01:00:00: make it end when its work is done");

  const std::string advice = run.advice();
  run.reports[0].idle_cpus = {{2400, 3590}, {3599, 3600}};  // It was busy only while it exited.
  EXPECT_EQ(run.advice(), advice);
  run.reports[0].idle_cpus = {{2400, 3500}};
  EXPECT_NE(run.advice(), advice);
}

TEST(UsageAdvice, NodesAreUnevenOnlyInProportionToTheirCpus) {
  GpuRun run({});
  run.job = ended_job(3600, 2);
  run.job.memory = 2400;
  run.reports = {report_of(run.job, 7), report_of(run.job, 1, "n2")};
  EXPECT_TRUE(run.advice().starts_with("kept 7.0 CPUs busy on n1 but 1.0 on n2: "));
  run.reports[0].cpus = 7;
  run.reports[1].cpus = 1;
  EXPECT_EQ(run.advice(), "");
}

TEST(IdleRule, CancelsOnlyAFullGraceTimeAfterADeliveredWarning) {
  const Action action{.warn_after = 3600, .cancel_after = 7200};
  EXPECT_EQ(next_step(action, 3599, {}, 0), IdleStep::none);
  EXPECT_EQ(next_step(action, 99'999, {}, 0), IdleStep::warn);
  EXPECT_EQ(next_step(action, 99'999, {.warned = 0, .is_mail_waiting = true}, 90'000),
            IdleStep::none);
  EXPECT_EQ(next_step(action, 99'999, {.warned = 0}, 90'000), IdleStep::confirm_delivery);
  EXPECT_EQ(next_step(action, 999'999, {.warned = 0}, 6 * 86400), IdleStep::none);
  EXPECT_EQ(next_step(action, 99'999, {.warned = 0, .delivered = 90'000}, 93'599), IdleStep::none);
  EXPECT_EQ(next_step(action, 99'999, {.warned = 0, .delivered = 90'000}, 93'600),
            IdleStep::cancel);
  EXPECT_EQ(next_step({.warn_after = 3600}, 99'999, {.warned = 0}, 90'000), IdleStep::none);
}

TEST(IdleRule, ASuspensionIsNotIdleTime) {
  JobRecord job = ended_job(10'000);
  const Action action{.idle = Resource::cpus, .warn_after = 3600, .cancel_after = 7200};
  const Measurement measured{.idle_cpus = {{1000, 9000}}};
  EXPECT_EQ(replay(action, job, measured).cancelled, 8200);
  job.seconds_used -= 1000;
  EXPECT_EQ(replay(action, job, measured).cancelled, std::nullopt);
  EXPECT_EQ(replay(action, job, measured).warned, 5600);
}

}  // namespace
}  // namespace steward::usage
