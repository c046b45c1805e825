// The agent's logic, on cgroups that are ordinary files.
#include <filesystem>

#include "core/model/measurement_format.h"
#include "fake_time.h"
#include "node/agent/spool.h"
#include "node/usage/gpu_devices.h"
#include "node/usage/node_sampler.h"
#include "node/usage/protocol.h"
#include "support.h"

namespace steward::usage {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kMebibyte = 1 << 20;

void put_file(const std::string& path, const std::string& text) {
  std::filesystem::create_directories(directory_of(path));
  write_file(path, text);
}

class NodeSamplerTest : public ::testing::Test {
 protected:
  void set_cgroup(double cpu_seconds, uint64_t memory = 0, uint64_t cache = 0,
                  uint64_t peak = 0) const {
    put_file(cgroup + "/cgroup.procs", "77\n");
    put_file(cgroup + "/cpu.stat",
             fmt::format("usage_usec {:.0f}\nsystem_usec 0\n", cpu_seconds * 1e6));
    put_file(cgroup + "/memory.stat",
             fmt::format("anon {}\nfile {}\nshmem 0\n", memory * kMebibyte, cache * kMebibyte));
    put_file(cgroup + "/memory.current", std::to_string((memory + cache) * kMebibyte));
    put_file(cgroup + "/memory.peak", std::to_string(peak * kMebibyte));
  }
  /// The kernel gives nothing for an open file of a cgroup that has been removed.
  void remove_cgroup() {
    for (const auto& file : std::filesystem::directory_iterator(cgroup))
      write_file(file.path(), "");
    std::filesystem::rename(cgroup, directory / fmt::format("removed-{}", ++removed));
  }
  void prolog(const std::string& gpus = "") {
    notes.write(7, {time.milliseconds(), steady_seconds(time.steady()), 1000, gpus});
    sampler.sample_one(7);
  }
  void tick(Milliseconds after = 10s) {
    time.advance(after);
    sampler.sample_all();
  }
  NodeReport epilog() {
    notes.remove(7);
    sampler.sample_one(7);
    tick();
    return sampler.take_finished().at(0);
  }
  NodeSampler new_sampler() const {
    return {"n1", 10s, notes, {directory / "cgroup", "n1", directory / "proc"}, time};
  }

  testing::TemporaryDirectory directory;
  testing::FakeTime time{1'800'000'000};
  JobNotes notes{directory / "state", "n1"};
  std::string cgroup = directory / "cgroup/system.slice/slurmstepd.scope/job_7";
  int removed = 0;
  NodeSampler sampler = new_sampler();
};

TEST_F(NodeSamplerTest, FindsEveryLayoutAndNoOtherNodesJobs) {
  for (const char* path :
       {"memory/slurm/uid_5/job_1", "memory/slurm_n1/uid_5/job_2", "memory/slurm_n2/uid_5/job_90",
        "system.slice/slurmstepd.scope/job_3", "hpc.slice/n1_slurmstepd.scope/job_4",
        "system.slice/n2_slurmstepd.scope/job_91", "system.slice/slurmstepd.scope/system"})
    std::filesystem::create_directories(directory / "cgroup/" + path);
  const std::string step =
      directory / "cgroup/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_batch";
  put_file(step + "/slurm/cgroup.procs", "50\n");
  put_file(step + "/user/task_0/cgroup.procs", "40\n");
  put_file(directory / "proc/50/cmdline", "slurmstepd: [5.batch]");
  put_file(directory / "proc/40/cmdline", "slurmstepd: [92.batch]");
  std::vector<uint32_t> ids;
  for (const auto& [id, paths] :
       CgroupTree(directory / "cgroup", "n1", directory / "proc").find_jobs())
    ids.push_back(id);
  EXPECT_EQ(ids, (std::vector<uint32_t>{1, 2, 3, 4, 5}));
}

TEST_F(NodeSamplerTest, AJobWithoutACgroupIsUnknownOnceItHasRunAStep) {
  prolog();
  tick();
  EXPECT_EQ(sampler.save().second.at(0).use.cpu_seconds, 0);
  put_file(notes_directory(directory / "state", "n1") + "/7" + kHasRunSuffix, "");
  tick();
  tick();
  const NodeReport report = epilog();
  EXPECT_EQ(report.use.cpu_seconds, std::nullopt);
  EXPECT_EQ(report.idle_cpus, (IdleSpans{{0, 10}}));
}

TEST_F(NodeSamplerTest, APeakBetweenSamplesIsMemoryAsFarAsTheProcessesConfirmIt) {
  const auto peak_with = [&](uint64_t largest, uint64_t files, uint64_t cpu_seconds) {
    prolog();
    set_cgroup(1, 10, 300, 310);
    tick();
    set_cgroup(5, 10, 100, 1100);
    tick();
    EXPECT_EQ(sampler.save().second.at(0).use.memory, 10 * kMebibyte);
    sampler.sample_one(7, {"0", {largest * kMebibyte, files * kMebibyte, cpu_seconds * 1'000'000}});
    remove_cgroup();
    return epilog().use.memory.value() / kMebibyte;
  };
  EXPECT_EQ(peak_with(200, 300, 5), 800);   // Four processes.
  EXPECT_EQ(peak_with(12, 1090, 5), 12);    // A file that was removed.
  EXPECT_EQ(peak_with(12, 940, 5), 140);    // The kernel needed 20 MiB for the 640 MiB of a file.
  EXPECT_EQ(peak_with(900, 9000, 5), 800);  // One process, in a job with many files.
  EXPECT_EQ(peak_with(3, 0, 1), 10);        // The process that did the work is not known.
}

TEST_F(NodeSamplerTest, TheEndOfAnIdleJobIsNotWork) {
  const auto idle_with = [&](double last_cpu_seconds) {
    prolog();
    set_cgroup(0);
    tick();
    time.advance(500ms);
    set_cgroup(last_cpu_seconds);
    sampler.sample_one(7, {"0", {}});
    remove_cgroup();
    return epilog().idle_cpus;
  };
  EXPECT_EQ(idle_with(0.02), (IdleSpans{{0, 10.5}}));
  EXPECT_EQ(idle_with(0.4), (IdleSpans{{0, 10}}));
}

TEST_F(NodeSamplerTest, ACgroupThatOutlivesItsRunIsNotCountedTwice) {
  prolog();
  set_cgroup(30);
  tick();
  EXPECT_EQ(epilog().use.cpu_seconds, 30);
  tick();
  EXPECT_TRUE(sampler.save().second.empty());
  prolog();
  set_cgroup(35);
  tick();
  EXPECT_EQ(epilog().use.cpu_seconds, 5);
}

TEST_F(NodeSamplerTest, WithoutAPrologTheEndOfAJobIsKnownToBeMissed) {
  tick();
  set_cgroup(4);
  tick();
  remove_cgroup();
  tick();
  const NodeReport report = sampler.take_finished().at(0);
  EXPECT_EQ(report.use.cpu_seconds, 4);
  EXPECT_EQ(report.unread_seconds, 10);
  EXPECT_TRUE(report.has_start);
}

TEST_F(NodeSamplerTest, AnOutageEndsAnIdleTimeAndLosesNoCpuTime) {
  prolog();
  set_cgroup(0);
  tick();
  const std::string saved = sampler.save().first;
  NodeSampler next = new_sampler();
  next.restore(saved);
  set_cgroup(0.1);
  for (const Milliseconds after : {100s, 10s}) {
    time.advance(after);
    next.sample_all();
  }
  const NodeReport report = next.save().second.at(0);
  EXPECT_EQ(report.use.cpu_seconds, 0.1);
  EXPECT_EQ(report.gap_seconds, 100);
  EXPECT_EQ(report.idle_cpus, (IdleSpans{{0, 10}, {110, 120}}));
  EXPECT_TRUE(Series::unpack(report.series).line({Metric::cpu})[5].is_gap());
}

TEST_F(NodeSamplerTest, GpusAreIdleOnlyInTheJobsTimeAndIfEveryMomentIsKnown) {
  const double began = steady_seconds(time.steady());
  prolog("0,1");
  const auto add_round = [&](Span span, GpuReading second, uint64_t memory) {
    sampler.add(
        {span.shifted(began),
         {{.id = "3", .busy = 0, .is_continuous = true, .memory = memory}, std::move(second)},
         {"3", "2"}});
  };
  const GpuReading idle{.id = "2", .busy = 0, .is_continuous = true};
  add_round({-9, 0.1}, idle, 999);
  add_round({0.1, 10}, {.id = "2"}, 5);
  add_round({10, 20}, idle, 5);
  add_round({20, 30}, {.id = "2", .busy = 0}, 5);
  const NodeReport report = sampler.save().second.at(0);
  EXPECT_EQ(report.idle_gpus, (IdleSpans{{10, 20}}));
  EXPECT_EQ(report.gpus.at(0).memory, 5U);
}

TEST(GpuIds, FollowSlurmsFilesAndNotItsIndexes) {
  const std::string report =
      "slurmd: Gres Name=gpu Type=a Count=2 Index=2 File=/dev/nvidia[2-3] Cores=0\n"
      "slurmd: Gres Name=shard Type=a Count=8 File=/dev/nvidia2 Cores=0\n"
      "slurmd: Gres Name=gpu Type=b Count=1 File=/dev/nvidia0,/dev/cap21,/dev/cap22 Links=\n"
      "slurmd: Gres Name=gpu Type=c Count=1 ID=7 Links=\n"
      "slurmd: Gres Name=gpu Type=d Count=1 File=/dev/nvidia1 Links=\n";
  const auto minor_of = [](const std::string& path) {
    return std::optional(
        static_cast<unsigned>(std::stoul(path.substr(path.find_first_of("0123456789")))));
  };
  EXPECT_EQ(gpu_ids_by_index(report, "gpu0/gi2/access 21\ngpu0/gi2/ci0/access 22\n", minor_of),
            (Strings{"2", "3", "0/2", "", "1"}));
}

TEST(AgentSpool, KeepsTheNewestReportsAndDropsADamagedOne) {
  const testing::TemporaryDirectory directory;
  {
    agent::Spool spool(directory / "spool", 3);
    for (uint32_t job = 1; job <= 5; ++job) spool.add({.job_id = job, .began = job});
    spool.add({.job_id = 5, .began = 5, .seconds = 99});
  }
  write_file(directory / "spool/000000000000004-4", "[4,");
  const agent::Spool::Batch batch =
      agent::Spool(directory / "spool", 3).oldest(AgentBatch::kLargest);
  const AgentBatch sent = read_agent_batch(serialized_batch("n1", batch.reports));
  ASSERT_EQ(sent.reports.size(), 2U);
  EXPECT_EQ(sent.reports[0].job_id, 3U);
  EXPECT_EQ(sent.reports[1].seconds, 0);
}

TEST(AgentSpool, KeepsAReportThatCannotBeReadForAWhile) {
  const testing::TemporaryDirectory directory;
  agent::Spool spool(directory / "spool");
  spool.add({.job_id = 1, .began = 1});
  std::filesystem::rename(directory / "spool", directory / "away");
  write_file(directory / "spool", "");
  EXPECT_EQ(spool.oldest(AgentBatch::kLargest).reports.size(), 0U);
  std::filesystem::remove(directory / "spool");
  std::filesystem::rename(directory / "away", directory / "spool");
  EXPECT_EQ(spool.oldest(AgentBatch::kLargest).reports.size(), 1U);
}

}  // namespace
}  // namespace steward::usage
