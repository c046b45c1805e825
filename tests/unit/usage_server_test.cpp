// What stewardd stores of agents' reports, and what it does with them.
#include <random>

#include "commands/usage/job_scope.h"
#include "core/model/measurement_format.h"
#include "fake_slurm.h"
#include "fake_time.h"
#include "server/billing/ledger/ledger.h"
#include "server/feed/follower.h"
#include "server/notify/outbox.h"
#include "server/usage/recorder.h"
#include "server/usage/schema.h"
#include "server/usage/waste_table.h"
#include "server/usage/weekly_summary.h"
#include "test_storage.h"
#include "usage_support.h"

namespace steward::usage {
namespace {

using namespace std::chrono_literals;
using testing::ended_job;
using testing::report_of;

class UsageRecording : public testing::OnBothDatabases {
 protected:
  UsageRecording() {
    shared.settings.set({.interval = 10s});
    shared.tariff.set({});
    follower.add(recorder);
  }

  void end_in_slurm(const JobRecord& job) {
    slurm.records.push_back(job);
    slurm.runs.push_back(testing::run_of(job.id, job.start, job.end));
    if (time.now() < job.end) time.advance(std::chrono::seconds(job.end - time.now()));
  }
  void follow_after(Milliseconds delay) {
    time.advance(delay);
    while (follower.round()) {
    }
    EXPECT_TRUE(problems.all().empty()) << problems.all().begin()->second;
  }
  template <class Read>
  auto with_store(const Read& read) {
    const std::unique_ptr<Store> store = storage.reader(usage_schema());
    std::optional<decltype(read(*store))> result;
    store->transaction([&] { result = read(*store); });
    return std::move(result).value();
  }
  std::vector<RunPage::Run> recorded(RunQuery query = {.wants_series = true}) {
    return with_store([&](Store& store) {
      std::string page;
      write_runs(store, RunFilter::visible(store, {.shows_all_charges = true}, {}), query, page);
      return RunPage::deserialize(page).runs;
    });
  }
  int64_t stored_reports() {
    return with_store(
        [](Store& store) { return store.integer("SELECT count(*) FROM usage_reports"); });
  }

  testing::FakeTime time{testing::kUsageStart};
  testing::FakeSlurm slurm;
  feed::Problems problems;
  std::shared_ptr<StoreWriter> writer = storage.writer(usage_schema());
  SharedState shared{*writer, nullptr, time};
  bool is_charged = true;
  Recorder recorder{shared,
                    {"EUR",
                     [this](JobHistories& jobs) {
                       for (JobHistory& job : jobs)
                         job.runs[0].cost = is_charged ? std::optional(Money{4000}) : std::nullopt;
                     },
                     [this] { return is_charged ? time.now() : 0; }},
                    problems};
  feed::Follower follower{slurm, time};
};
RUN_ON_BOTH_DATABASES(UsageRecording);

TEST_P(UsageRecording, ALateReportIsUsedEvenIfTheClockWasAheadWhenItCame) {
  const JobRecord job = ended_job(1000);
  end_in_slurm(job);
  follow_after(5min);
  ASSERT_FALSE(recorded().at(0).measurement);
  const UnixTime right = time.now();
  time.set(right + 100'000);
  shared.reports.add({report_of(job, 1)});
  time.set(right);
  follow_after(1min);
  follow_after(5min);
  EXPECT_TRUE(recorded().at(0).measurement);
}

TEST_P(UsageRecording, ALateReportIsKeptUntilItsRunIsDueAfterTheClockWasAheadAndThenBehind) {
  const JobRecord job = ended_job(1000);
  end_in_slurm(job);
  time.set(job.end + 100'000);
  follow_after(1s);
  ASSERT_FALSE(recorded().at(0).measurement);
  time.set(job.end - 10'000);
  shared.reports.add({report_of(job, 1)});
  time.set(job.end);
  follow_after(1min);
  follow_after(5min);
  EXPECT_TRUE(recorded().at(0).measurement);
}

TEST_P(UsageRecording, ALateReportCompletesTheRunAndARepeatedOneChangesNothing) {
  const JobRecord job = ended_job(1000, 2);
  end_in_slurm(job);
  shared.reports.add({report_of(job, 1)});
  follow_after(1min);
  EXPECT_TRUE(recorded().empty());
  follow_after(2min);
  EXPECT_FALSE(recorded().at(0).measurement.value().is_complete);
  for (int time_sent = 0; time_sent < 2; ++time_sent) {
    follow_after(48h);
    shared.reports.add({report_of(job, 3, "n2")});
    follow_after(5min);
    EXPECT_EQ(recorded().at(0).measurement.value().total.cpu_seconds, 4000);
    EXPECT_EQ(stored_reports(), 0);
  }
  const WasteRanking ranking = with_store([](Store& store) {
    return rank_waste(store, RunFilter::visible(store, {.own_uid = 1000}, {}),
                      {.by = WasteQuery::By::node}, {});
  });
  EXPECT_EQ(ranking.total.runs, 1);
  EXPECT_EQ(ranking.total.wasted, Money{2000});
  EXPECT_EQ(ranking.rows.at(1).waste.unused_cpu_seconds, 2000);
}

TEST_P(UsageRecording, TheDailySumsAgreeWithTheRunsInAnyPeriodAlsoAfterAMigration) {
  constexpr UnixTime kHour = 3600;
  const UnixTime midnight = testing::kUsageStart / 86400 * 86400;
  writer->write([&](Store& store) {
    // The second round replaces each run. Every fifth run is not measured.
    for (const int64_t factor : {7, 1}) {
      for (uint32_t id = 0; id < 16; ++id) {
        RunToStore finished;
        finished.run.record = ended_job(100, 1, id + 1);
        finished.run.record.end = midnight + 6 * kHour * id;
        if (id % 5 != 0) finished.waste = {.runs = 1, .wasted = Money{factor << id}};
        store_run(store, finished);
      }
    }
  });
  const auto compare = [&] {
    for (const auto& [since, before] : {std::pair{0, 96}, {0, 48}, {1, 73}, {7, 30}, {24, 25}}) {
      const auto figures = [&](WasteQuery::By by) {
        const WasteRanking found = with_store([&](Store& store) {
          return rank_waste(
              store, RunFilter::visible(store, {.own_uid = 1000}, {}),
              {.by = by, .since = midnight + since * kHour, .before = midnight + before * kHour},
              {});
        });
        return std::tuple(found.total.runs, found.unmeasured_runs, found.total.wasted.units);
      };
      EXPECT_GT(std::get<2>(figures(WasteQuery::By::job)), 0);
      EXPECT_EQ(figures(WasteQuery::By::user), figures(WasteQuery::By::job)) << since;
    }
  };
  compare();
  writer->write([](Store& store) {
    store.run_script("DROP TABLE usage_daily_waste;" + usage_schema().steps.at(2).script);
  });
  compare();
}

TEST_P(UsageRecording, ARunWaitsForItsChargeAndSoDoesTheCoverage) {
  const JobRecord job = ended_job(100);
  end_in_slurm(job);
  is_charged = false;
  follow_after(72h);
  EXPECT_LT(with_store(Coverage::read).latest, job.end);
  is_charged = true;
  follow_after(1min);
  EXPECT_EQ(recorded().at(0).cost, Money{4000});
  EXPECT_EQ(with_store(Coverage::read).latest, time.now() - 120);
}

TEST_P(UsageRecording, GpusCountAlsoIfSlurmsAccountingDoesNotKnowThem) {
  const JobRecord job = ended_job(100);
  end_in_slurm(job);
  slurm.runs[0].gpus_unknown = 1;
  NodeReport report = report_of(job, 1);
  report.gpus = {testing::gpu_of("0", 100, 0), testing::gpu_of("1", 100, 0)};
  shared.reports.add({report});
  follow_after(3min);
  EXPECT_EQ(recorded().at(0).record.gpus, 2U);
}

TEST_P(UsageRecording, TheLastReportOfADeadNodeOutlastsARestart) {
  NodeReport report = report_of(ended_job(100), 1);
  report.is_final = false;
  shared.reports.add({report});
  shared.reports.checkpoint(10min);
  EXPECT_EQ(stored_reports(), 0);
  time.advance(10min);
  EXPECT_TRUE(shared.reports.recent(7, 2min).empty());
  shared.reports.checkpoint(10min);
  const ReportStore restarted(*writer, time);
  EXPECT_EQ(with_store([&](Store& store) { return restarted.find(store, {7}); }).at(7).size(), 1U);
}

TEST_P(UsageRecording, ALargeNoisyRunFitsIntoFourKilobytesAndItsSummaryOutlastsItsSeries) {
  JobRecord job = ended_job(86400, 200);
  job.gpus = 8 * job.node_count;
  std::minstd_rand random;  // NOLINT(cert-msc*): the same noise in each run
  for (uint64_t node = 1; node <= job.node_count; ++node) {
    NodeReport report = report_of(job, 3.7777, fmt::format("n{}", node));
    Series series(675);
    for (size_t metric = 0; metric < kMetricTypes.size(); ++metric) {
      for (int point = 0; point < 128; ++point)
        series.add({static_cast<Metric>(metric)}, Span{0, 675}.shifted(675.0 * point),
                   static_cast<double>(random() % 1000) * kMetricTypes.at(metric).precision);
    }
    report.series = series.packed(NodeReport::kLargestSeries);
    for (int gpu = 0; gpu < 8; ++gpu)
      report.gpus.push_back(testing::gpu_of(std::to_string(gpu), 86399.123, 0.777));
    shared.reports.add({report});
  }
  end_in_slurm(job);
  follow_after(3min);
  const RunPage::Run run = recorded().at(0);
  EXPECT_EQ(run.measurement.value().gpu_count, 1600U);
  EXPECT_GE(Series::unpack(run.series).size(), 32U);
  EXPECT_LT(serialized(run).size() + run.series.size(), 3500U);

  writer->write([&](Store& store) { remove_old_series(store, job.end); });
  EXPECT_NE(recorded().at(0).series, "");
  writer->write([&](Store& store) { remove_old_series(store, job.end + 1); });
  EXPECT_EQ(recorded().at(0).series, "");
  EXPECT_TRUE(recorded().at(0).measurement.value().is_complete);
}

TEST_P(UsageRecording, RecentUseNeedsThreeRunsAndNoneThatHadTooLittle) {
  const auto finish = [&](uint32_t id, const char* state) {
    JobRecord job = ended_job(100 + 1000 * id, 1, id);
    job.state = state;
    shared.reports.add({report_of(job, id)});
    end_in_slurm(job);
    follow_after(3min);
    return RecentUses::deserialize(
               with_store([](Store& store) { return recent_uses(store, 0); }).serialized())
        .find(1000, "align");
  };
  EXPECT_FALSE(finish(1, "COMPLETED") || finish(2, "COMPLETED") || finish(3, "FAILED"));
  const RecentUse use = finish(4, "COMPLETED").value();
  EXPECT_EQ(std::tuple(use.runs, use.seconds, use.busy_cpus), std::tuple(3U, 4100, 4.0));
  EXPECT_FALSE(finish(5, "OUT_OF_MEMORY"));
}

TEST_P(UsageRecording, TheWorstUsersGetOneSummaryEachWeek) {
  for (const auto& [id, busy] : {std::pair(1U, 0.1), {2U, 1.0}, {3U, 0.5}, {4U, 3.9}}) {
    JobRecord job = ended_job(4 * 86400, 1, id);
    job.user = fmt::format("user{}", id);
    shared.reports.add({report_of(job, busy)});
    end_in_slurm(job);
  }
  billing::Ledger outbox(storage, "");
  const Settings settings{
      .users_in_weekly_summary = 2,
      .notify = {.routes = {{.name = "mail", .topics = {notify::Topic::waste}}}}};
  const auto mail_after = [&](Milliseconds delay) {
    follow_after(delay);
    return with_store([&](Store& store) {
      post_weekly_summaries(store, outbox, settings, "EUR", time.now());
      Strings bodies;
      outbox.write([&](Store& ledger) {
        for (auto& message :
             notify::waiting_in(ledger, {"notify.destinations.mail", "waste"}, 0, 9).messages)
          bodies.push_back(std::move(message.body));
      });
      return bodies;
    });
  };
  EXPECT_TRUE(mail_after(1h).empty());
  EXPECT_EQ(mail_after(4 * 24h).size(), 2U);
  const Strings bodies = mail_after(24h);
  ASSERT_EQ(bodies.size(), 2U);
  EXPECT_NE(bodies[0].find(R"("to":"user1")"), std::string::npos);
  EXPECT_NE(bodies[0].find("374 of 384 CPU hours"), std::string::npos);
  EXPECT_NE(bodies[1].find(R"("to":"user3")"), std::string::npos);
}

TEST(UsageNodes, ANodeMustReportFromItsOwnAddressWhichMayChange) {
  testing::FakeTime time(0);
  std::string address = "10.0.0.1";
  server::NodeDirectory nodes(
      "usage",
      [&](const std::string& host) { return host == "n1-ib" ? Strings{address} : Strings(); },
      time);
  nodes.update({.nodes = {{.name = "n1", .host = "n1", .address = "n1-ib"}}});
  nodes.require_node("n1", "10.0.0.1");
  EXPECT_THROW(nodes.require_node("n1", "127.0.0.1"), Error);
  address = "10.0.0.2";
  EXPECT_THROW(nodes.require_node("n1", "10.0.0.2"), Error);
  time.advance(30s);
  nodes.require_node("n1", "10.0.0.2");
  EXPECT_THROW(nodes.require_node("n2", ""), Error);
}

std::string usage_mistake_in(const std::string& text) {
  ConfigFiles files("steward.yaml", {{"steward.yaml", text}});
  try {
    Settings::read(files, commands::read_job_scope);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(UsageSettings, AnActionThatCouldSurpriseAnOwnerIsRefused) {
  EXPECT_EQ(usage_mistake_in("usage:\n"), "");
  for (const auto& [action, cause] : std::map<std::string, std::string>{
           {"{idle: gpus, cancel_after: 2h}", "needs 'idle' and 'warn_after'"},
           {"{idle: gpus, warn_after: 1h, cancel_after: 2h}", "only after a mail to its owner"},
           {"{idle: gpus, warn_after: 1h}", "no warning could be sent"},
           {"{idle: gpus, warn_after: 1h, cancel_after: 1h, mode: shadow}",
            "more than 'warn_after'"},
           {"{idle: gpus, warn_after: 1h, cancel_after: , mode: shadow}", "more than 'warn_after'"},
           {"{idle: gpus, warn_after: 5s, mode: shadow}", "at least 60s"},
           {"{idle: gpus, warn_after: 1h, mode: shadow, except: {partiton: a}}",
            "did you mean 'partition'"}}) {
    const std::string mistake = usage_mistake_in("usage:\n  actions:\n    - " + action + "\n");
    EXPECT_TRUE(mistake.starts_with("steward.yaml:3") && mistake.find(cause) != std::string::npos)
        << mistake;
  }
}

}  // namespace
}  // namespace steward::usage
