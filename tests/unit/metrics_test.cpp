#include <gtest/gtest.h>

#include <filesystem>

#include "dashboard/history.h"
#include "metrics/ganglia.h"
#include "support.h"

namespace steward::metrics {
namespace {

std::string hex(std::string_view bytes) {
  std::string text;
  for (size_t index = 0; index < bytes.size(); ++index)
    text += fmt::format("{}{:02x}", index > 0 && index % 4 == 0 ? " " : "",
                        static_cast<unsigned char>(bytes[index]));
  return text;
}

TEST(Ganglia, DatagramsAreXdr) {
  const auto [metadata, value] = datagrams_for({"m", "42", "uint32", "jobs"}, "h1", 60);
  EXPECT_EQ(
      hex(metadata),
      "00000080 00000002 68310000 00000001 6d000000 00000000 00000006 75696e74 33320000 00000001 "
      "6d000000 00000004 6a6f6273 00000003 0000003c 00000000 00000001 00000005 47524f55 50000000 "
      "00000005 736c7572 6d000000");
  EXPECT_EQ(
      hex(value),
      "00000085 00000002 68310000 00000001 6d000000 00000000 00000002 25730000 00000002 34320000");
}

TEST(Ganglia, NoUsersNameCanPassForAnotherMetricOrAPath) {
  Snapshot snapshot;
  snapshot.jobs.is_up = true;
  snapshot.jobs.value.emplace().by_user = {{"total", {.cpus = 1}}, {"a/\"b", {.cpus = 2}}};
  Strings names;
  for (const GangliaMetric& metric : ganglia_metrics(snapshot)) {
    if (metric.units == "cores") names.push_back(metric.name);
  }
  EXPECT_EQ(names, (Strings{"slurm_cores_a__b", "slurm_cores_total_"}));
}

TEST(NodeCensus, CountsGpusByTypeAndEachNodeOnce) {
  const NodeRecord busy{.partitions = {"a", "b"},
                        .gres = "gpu:h100:8(S:0-1),gpu:2,shard:16",
                        .gres_used = "gpu:h100:3(IDX:0,2-3),gpu:(null):1(IDX:8)",
                        .usable_cpus = 8,
                        .allocated_cpus = 2};
  const NodeRecord silent{
      .state = "idle", .takes_no_jobs = true, .is_silent = true, .usable_cpus = 8};
  const NodeRecord reserved{.state = "maint", .takes_no_jobs = true, .usable_cpus = 8};
  const auto census = NodeCensus::of({.nodes = {busy, silent, reserved, {.state = "future"}}});
  EXPECT_EQ(census.by_class, (std::array<uint64_t, 4>{1, 0, 1, 1}));
  EXPECT_EQ(census.cpus.total(), 24U);
  EXPECT_EQ(census.cpus_in_service, 8U);
  EXPECT_EQ(census.gpus_by_type.at("h100").total(), 8U);
  EXPECT_EQ(census.gpus_by_type.at("h100").allocated, 3U);
  EXPECT_EQ(census.gpus_by_type.at("").allocated, 1U);
}

TEST(QueueCensus, AWaitCountsFromEligibility) {
  QueueCounter counter(10'000);
  counter.add({.partition = "a,b", .submit = 1000, .eligible = 9000, .priority = 1});
  counter.add({.partition = "a", .submit = 1, .priority = 0});
  counter.add({.partition = "a", .submit = 1, .eligible = 20'000, .priority = 1});
  counter.add({.partition = "a", .submit = 1, .reason = "JobArrayTaskLimit", .priority = 1});
  const QueueCensus census = std::move(counter).finish([](uint32_t) -> const std::string& {
    static const std::string kName = "ada";
    return kName;
  });
  EXPECT_EQ(census.by_partition.at("a").longest_wait, 1000);
  EXPECT_EQ(census.all.eligible, 1U);
  EXPECT_EQ(census.all.on_hold, 3U);
}

class DashboardHistory : public ::testing::Test {
 protected:
  static constexpr UnixTime kStart = 20'000 * int64_t{86400};

  void record(UnixTime time, uint64_t running) {
    Snapshot snapshot{.interval = interval};
    snapshot.jobs.is_up = true;
    snapshot.jobs.value.emplace().all.running = running;
    history.record(snapshot, time);
  }
  dashboard::Curves read(std::string_view period, UnixTime now) {
    return history.read("slurm_jobs_current",
                        *std::ranges::find(dashboard::periods(), period, &dashboard::Period::name),
                        now);
  }

  Milliseconds interval = std::chrono::seconds(30);
  testing::TemporaryFolder folder;
  std::string path = folder / "history.db";
  dashboard::History history{path};
};

TEST_F(DashboardHistory, AveragesAndLeavesGaps) {
  record(kStart, 10);
  record(kStart + 30, 20);
  record(kStart + 120, 0);
  const auto hour = read("hour", kStart + 120);
  EXPECT_EQ(std::vector(hour.is_known.end() - 4, hour.is_known.end()),
            (std::vector{false, true, false, true}));
  EXPECT_EQ(hour.series.at("running").at(58), 15);
  EXPECT_EQ(read("year", kStart + 120).series.at("running").back(), 10);
}

TEST_F(DashboardHistory, StopsGrowingAndOutlastsAWrongClock) {
  for (int64_t day = 0; day < 500; ++day) record(kStart + day * 86400, 7);
  Sql sql(path, Sql::Access::read);
  EXPECT_LE(sql.integer("SELECT count(DISTINCT time) FROM sums WHERE step = 86400"), 368);
  record(kStart * 2, 1);
  EXPECT_GE(std::ranges::count(read("year", kStart + 499 * int64_t{86400}).is_known, true), 366);
}

TEST_F(DashboardHistory, ALongIntervalFillsOnlyWhatLiesBetweenItsReadings) {
  interval = std::chrono::hours(1);
  record(kStart, 7);
  EXPECT_EQ(std::ranges::count(read("4hr", kStart).is_known, true), 1);
  for (int64_t hour = 1; hour <= 10; ++hour) record(kStart + hour * 3600, 7);
  EXPECT_EQ(std::ranges::count(read("4hr", kStart + 36'000).is_known, false), 0);
  EXPECT_LE(
      Sql(path, Sql::Access::read).integer("SELECT count(DISTINCT time) FROM sums WHERE step = 60"),
      242);
}

TEST_F(DashboardHistory, ALaterFormatIsRefusedAndLeftAlone) {
  Sql(path, Sql::Access::write).run("PRAGMA user_version = 2");
  EXPECT_THROW(dashboard::History{path}, Error);
  EXPECT_EQ(Sql(path, Sql::Access::read).integer("PRAGMA user_version"), 2);
}

}  // namespace
}  // namespace steward::metrics
