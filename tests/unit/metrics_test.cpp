#include <gtest/gtest.h>

#include <filesystem>

#include "core/os/file.h"
#include "server/daemon/move_data.h"
#include "server/metrics/ganglia.h"
#include "server/portal/overview/history.h"
#include "server/portal/overview/history_schema.h"
#include "test_storage.h"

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
  const auto [metadata, value] = datagrams_for({"m", "42", "uint32", "jobs", "t"}, "h1", 60);
  EXPECT_EQ(
      hex(metadata),
      "00000080 00000002 68310000 00000001 6d000000 00000000 00000006 75696e74 33320000 00000001 "
      "6d000000 00000004 6a6f6273 00000003 0000003c 00000000 00000003 00000005 47524f55 50000000 "
      "00000005 736c7572 6d000000 00000005 5449544c 45000000 00000001 74000000 00000004 44455343 "
      "00000001 74000000");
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

TEST(NodeSummary, CountsGpusByTypeAndEachNodeOnce) {
  const NodeRecord busy{.partitions = {"a", "b"},
                        .gres = "gpu:h100:8(S:0-1),gpu:2,shard:16",
                        .gres_used = "gpu:h100:3(IDX:0,2-3),gpu:(null):1(IDX:8)",
                        .kind = NodeClass::allocated,
                        .usable_cpus = 8,
                        .allocated_cpus = 2};
  const NodeRecord down{.kind = NodeClass::down, .usable_cpus = 8};
  const NodeRecord draining{.kind = NodeClass::draining, .usable_cpus = 8, .allocated_cpus = 1};
  const auto summary =
      NodeSummary::of({.nodes = {busy, down, draining, {.kind = NodeClass::future}}});
  EXPECT_EQ(summary.by_class, (std::array<uint64_t, 8>{1, 0, 0, 1, 0, 0, 0, 1}));
  EXPECT_EQ(summary.cpus.idle, 6U);
  EXPECT_EQ(summary.cpus.total(), 24U);
  EXPECT_EQ(summary.cpus_in_service, 8U);
  EXPECT_EQ(summary.gpus_by_type.at("h100").total(), 8U);
  EXPECT_EQ(summary.gpus_by_type.at("h100").allocated, 3U);
  EXPECT_EQ(summary.gpus_by_type.at("").allocated, 1U);
}

TEST(NodeSummary, AGpuWithAnyShareInUseIsAllocated) {
  const auto allocated = [](const char* used) {
    const auto shares =
        gpus_of({.gres = "gpu:a100:4,gpu:t4:2,shard:12,mps:600", .gres_used = used});
    return std::pair(shares.at("a100").allocated, shares.at("t4").allocated);
  };
  using Pair = std::pair<uint64_t, uint64_t>;
  EXPECT_EQ(allocated("gpu:a100:0(IDX:N/A),shard:(null):0(IDX:N/A),mps:0"), Pair(0, 0));
  EXPECT_EQ(allocated("gpu:a100:1(IDX:1),shard:(null):3(IDX:0,2-3)"), Pair(4, 0));
  EXPECT_EQ(allocated("shard:a100:3(2/2,0/2,1/2,0/2),shard:t4:1(0/2,1/2)"), Pair(2, 1));
  EXPECT_EQ(allocated("mps:t4:30(30/100,0/100),gpu:a100:2(IDX:0,3)"), Pair(2, 1));
  EXPECT_EQ(allocated("shard:(null):6(1/2,1/2,1/2,1/2,1/2,1/2)"), Pair(4, 2));
  EXPECT_EQ(allocated("gpu:a100:1(IDX:0),shard:a100:1(-/2,1/2,0/2,0/2)"), Pair(2, 0));
  EXPECT_EQ(allocated("shard:3"), Pair(2, 0));
}

TEST(QueueSummary, AWaitCountsFromEligibility) {
  QueueCounter counter(10'000);
  counter.add({.partition = "a,b", .submit = 1000, .eligible = 9000, .priority = 1});
  counter.add({.partition = "a", .submit = 1, .priority = 0});
  counter.add({.partition = "a", .submit = 1, .eligible = 20'000, .priority = 1});
  counter.add({.partition = "a", .submit = 1, .reason = "JobArrayTaskLimit", .priority = 1});
  const QueueSummary summary = std::move(counter).finish([](uint32_t) -> const std::string& {
    static const std::string kName = "ada";
    return kName;
  });
  EXPECT_EQ(summary.by_partition.at("a").longest_wait, 1000);
  EXPECT_EQ(summary.all.eligible, 1U);
  EXPECT_EQ(summary.all.on_hold, 3U);
}

class DashboardHistory : public testing::OnBothDatabases {
 protected:
  static constexpr UnixTime kStart = 20'000 * int64_t{86400};

  void record(UnixTime time, uint64_t running) {
    Snapshot snapshot{.interval = interval};
    snapshot.jobs.is_up = true;
    snapshot.jobs.value.emplace().all.running = running;
    history.record(snapshot, time);
  }
  portal::Curves read(std::string_view period, UnixTime now) {
    return history.read("slurm_jobs_current",
                        *std::ranges::find(portal::periods(), period, &portal::Period::name), now);
  }

  Milliseconds interval = std::chrono::seconds(30);
  portal::History history{storage, interval};
  Schema schema = portal::history_schema("lab", interval);
};
RUN_ON_BOTH_DATABASES(DashboardHistory);

TEST_P(DashboardHistory, WeighsByTimeAndLeavesGaps) {
  record(kStart - 1, 0);
  record(kStart + 14, 10);
  record(kStart + 59, 20);
  record(kStart + 240, 0);
  const auto hour = read("hour", kStart + 240);
  EXPECT_EQ(std::vector(hour.is_known.end() - 5, hour.is_known.end()),
            (std::vector{true, false, false, false, true}));
  EXPECT_EQ(hour.series.at("running").at(56), 17.5);
}

TEST_P(DashboardHistory, TheSameReadingsHaveTheSameSummaryInEveryPeriod) {
  const UnixTime start = kStart - 100;  // So that they fall on two days.
  const std::vector<std::pair<int, uint64_t>> readings{
      {0, 4}, {30, 12}, {40, 1}, {130, 3}, {199, 2}};
  for (const auto& [second, running] : readings) record(start + second, running);
  for (const portal::Period& period : portal::periods()) {
    const auto summary = read(period.name, start + 199).summaries.at("running");
    EXPECT_EQ(std::tuple(summary.last, summary.least, summary.most), std::tuple(2, 1, 12));
    EXPECT_DOUBLE_EQ(summary.mean, (4 + 30 * 12 + 10 * 1 + 90 * 3 + 69 * 2) / 200.0) << period.name;
  }
}

TEST_P(DashboardHistory, ASeriesIsZeroInAReadingThatLacksIt) {
  Snapshot snapshot{.interval = interval};
  snapshot.jobs.is_up = snapshot.nodes.is_hidden = true;
  snapshot.jobs.value.emplace().by_user = {{"early", {.cpus = 3}}};
  history.record(snapshot, kStart);
  snapshot.jobs.value.emplace().by_user = {{"late", {.cpus = 5}}};
  history.record(snapshot, kStart + 1);
  const auto all = history.read("slurm_user_cores", portal::periods()[0], kStart + 1).summaries;
  const auto figures = [](const auto& each) {
    return std::tuple(each.last, each.least, each.mean, each.most);
  };
  EXPECT_EQ(figures(all.at("early")), std::tuple(0, 0, 1.5, 3));
  EXPECT_EQ(figures(all.at("late")), std::tuple(5, 0, 2.5, 5));
}

TEST_P(DashboardHistory, ThatOfRelease15ea94aHasEqualPoints) {
  const auto released =
      std::filesystem::path(STEWARD_RECORDINGS) / "../../released-15ea94a/history.db";
  const std::string original = directory / "original.db";
  const std::string converted = directory / "history.db";
  write_file(original, read_file(released, size_t{1} << 20));
  write_file(converted, read_file(released, size_t{1} << 20));
  constexpr UnixTime kThen = 1'798'581'780;
  Storage files(directory / ".", std::nullopt, "lab");
  {
    const portal::History first(files, std::chrono::seconds(5));
  }  // Only this converts it.
  if (is_postgres()) server::copy_all_data(files, storage, interval);
  portal::History opened(is_postgres() ? storage : files, interval);

  Sqlite old(original, Sqlite::Access::write);
  remove_newer_syntax(old);
  int64_t compared = 0;
  for (const portal::Graph& graph : portal::graphs()) {
    for (const portal::Period& period : portal::periods()) {
      const auto curves = opened.read(graph.name, period, kThen);
      Store::Rows rows = old.query(
          "SELECT one.time, one.series, one.sum, readings.sum FROM sums AS one JOIN sums AS "
          "readings "
          "USING (graph, step, time) WHERE graph = ? AND step = ? AND one.series <> '' AND "
          "readings.series = ''",
          {std::string(graph.name), period.step});
      for (; rows->next(); ++compared) {
        EXPECT_DOUBLE_EQ(
            curves.series.at(rows->text(1)).at((rows->integer(0) - curves.first) / period.step),
            static_cast<double>(rows->integer(2)) / static_cast<double>(rows->integer(3)) / 1e6);
      }
    }
  }
  EXPECT_GE(compared, old.integer("SELECT count(*) FROM sums WHERE series <> ''"));
  for (const portal::Period& period : portal::periods()) {
    const auto running = opened.read("slurm_jobs_current", period, kThen).summaries.at("running");
    EXPECT_EQ(std::tuple(running.last, running.least, running.most), std::tuple(0, 0, 12));
    EXPECT_DOUBLE_EQ(running.mean, 1167.0 / 231) << period.name;
  }
}

TEST_P(DashboardHistory, StopsGrowingAndOutlastsAWrongClock) {
  for (int64_t day = 0; day < 500; ++day) record(kStart + day * 86400, 7);
  EXPECT_LE(
      storage.reader(schema)->integer("SELECT count(DISTINCT time) FROM points WHERE step = 86400"),
      368);
  record(kStart * 2, 1);
  EXPECT_GE(std::ranges::count(read("year", kStart + 499 * int64_t{86400}).is_known, true), 366);
}

TEST_P(DashboardHistory, ALongIntervalFillsOnlyWhatLiesBetweenItsReadings) {
  interval = std::chrono::hours(1);
  record(kStart, 7);
  EXPECT_EQ(std::ranges::count(read("4hr", kStart).is_known, true), 1);
  for (int64_t hour = 1; hour <= 10; ++hour) record(kStart + hour * 3600, 7);
  EXPECT_EQ(std::ranges::count(read("4hr", kStart + 36'000).is_known, false), 0);
  EXPECT_LE(
      storage.reader(schema)->integer("SELECT count(DISTINCT time) FROM points WHERE step = 60"),
      242);
}

TEST_P(DashboardHistory, ALaterFormatIsRefusedAndLeftAlone) {
  Schema later = schema;
  later.steps.push_back({"ALTER TABLE points ADD colour TEXT"});
  storage.writer(later);
  EXPECT_TRUE(testing::has(testing::error_of([&] { portal::History(storage, interval); }),
                           "from a newer Steward"));
  EXPECT_TRUE(later.is_current(*storage.reader(later)));
}

}  // namespace
}  // namespace steward::metrics
