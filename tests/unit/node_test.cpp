// What a node decides about scratch, its configuration and its deadlines, without Slurm's daemons.
#include <unistd.h>

#include <filesystem>
#include <map>

#include "fake_time.h"
#include "node/gate/node_config.h"
#include "node/health/node_state.h"
#include "node/health/runner.h"
#include "node/scratch/cleanup.h"
#include "support.h"

namespace steward::node {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using health::NodeState;
using testing::error_of;
using testing::has;
using Phase = JobRecord::Phase;

/// A process reads $STEWARD_STATE once, so it is set before the first test of any file.
struct StateDirectory final : ::testing::Environment {
  void SetUp() override {
    setenv("STEWARD_STATE", (directory.emplace() / "state").c_str(), 1);
    ASSERT_EQ(NodeState::directory(), *directory / "state");
  }
  std::optional<testing::TemporaryDirectory> directory;
};
[[maybe_unused]] const auto* const kState = ::testing::AddGlobalTestEnvironment(new StateDirectory);

class NodeTest : public ::testing::Test {
 protected:
  NodeTest() {
    fs::remove_all(NodeState::directory());
    fs::create_directories(NodeState::directory());
  }

  testing::TemporaryDirectory directory;
};

struct FakeSlurm final : SlurmQueries {
  std::map<uint32_t, JobRecord> jobs;
  std::set<uint32_t> local_steps;
  std::set<uint32_t> failed_jobs;
  std::set<std::string> unreachable_nodes;
  bool is_controller_up = true;

  bool has_local_step(uint32_t job_id) const override { return local_steps.contains(job_id); }
  std::optional<JobRecord> find_job(uint32_t job_id) const override {
    require_controller();
    return jobs.contains(job_id) ? std::optional(jobs.at(job_id)) : std::nullopt;
  }
  bool has_failed(uint32_t job_id) const override {
    require_controller();
    return failed_jobs.contains(job_id);
  }
  bool is_unreachable(const std::string& node) const override {
    require_controller();
    return unreachable_nodes.contains(node);
  }
  void require_controller() const {
    if (!is_controller_up) throw Error("no answer");
  }
};

class Scratch : public NodeTest {
 protected:
  Scratch() {
    fs::create_directory(base);
    settings.scratch.emplace_back(base + "/%u/%j");
  }

  /// The trash is removed by a background process.
  void TearDown() override {
    for (const char* node : {"n1", "n2"}) {
      const std::string trash = base + "/.steward/trash/" + node;
      EXPECT_TRUE(testing::eventually([&] { return !fs::exists(trash) || fs::is_empty(trash); }));
    }
  }

  static Job job(uint32_t id, const char* node = "n1") {
    const bool is_root = geteuid() == 0;
    return {.id = id,
            .uid = is_root ? 61001 : geteuid(),
            .gid = is_root ? 61101 : getegid(),
            .user = "student",
            .node = node};
  }

  /// Does what the prolog does, writes a file as the job would, and returns the directory.
  std::string start(const Job& job) {
    fs::create_directories(job.state_directory());
    record_bases(job, settings);
    ScratchArea(base, job.node, context).create(settings.scratch[0], job);
    std::string path = settings.scratch[0].path(job);
    write_file(fmt::format("{}/run-{}", path, job.restarts), "");
    return path;
  }
  void end(const Job& job) { release_scratch(job, settings, context); }
  static void reboot() { fs::remove_all(NodeState::directory() + "/jobs"); }
  void sweep_after(Milliseconds delay) {
    time.advance(delay);
    sweep("n1", settings, context);
  }

  std::string base = directory / "scratch";
  Settings settings;
  FakeSlurm slurm;
  testing::FakeTime time{1'800'000'000};
  ScratchContext context{.slurm = slurm, .time = time, .min_free_percent = 0};
};

TEST_F(Scratch, BelongsToTheUserAndIsRemovedWithoutAskingTheController) {
  slurm.is_controller_up = false;
  const std::string path = start(job(7));
  for (const std::string& level : {path, directory_of(path)}) {
    const struct stat status = Directory::at(level).status();
    EXPECT_EQ(std::tuple(status.st_mode & 07777, status.st_uid, status.st_gid),
              std::tuple(0700U, job(7).uid, job(7).gid));
  }
  end(job(7));
  EXPECT_TRUE(fs::is_empty(base + "/student"));
  EXPECT_FALSE(fs::exists(job(7).state_directory()));
}

TEST_F(Scratch, OnASharedBaseTheLastNodeRemovesIt) {
  const std::string path = start(job(7, "n1"));
  start(job(7, "n2"));
  end(job(7, "n1"));
  EXPECT_TRUE(fs::exists(path + "/run-0"));
  end(job(7, "n2"));
  EXPECT_FALSE(fs::exists(path));
}

TEST_F(Scratch, OfAFailedJobIsKeptUntilKeepFailedExpires) {
  settings.keep_failed = 24h;
  Job crashed = job(7);
  crashed.has_failed = true;
  slurm.failed_jobs = {8};
  for (const Job& each : {crashed, job(8), job(9)}) {
    start(each);
    end(each);
  }
  sweep_after(24h - 1s);
  EXPECT_EQ(list_directory(base + "/student", 9), (Strings{"7", "8"}));
  sweep_after(1s);
  EXPECT_TRUE(fs::is_empty(base + "/student"));
}

TEST_F(Scratch, IsNotKeptOnAFullDiskOrForTheNextRun) {
  settings.keep_failed = 24h;
  slurm.failed_jobs = {7};
  const std::string path = start(job(7));
  end(job(7));
  Job requeued = job(7);
  requeued.restarts = 1;
  start(requeued);
  EXPECT_EQ(list_directory(path, 9), Strings{"run-1"});
  end(requeued);
  EXPECT_TRUE(fs::exists(path));
  context.min_free_percent = 200;
  sweep_after(1s);
  EXPECT_FALSE(fs::exists(path));
}

TEST_F(Scratch, IsSweptAnHourAfterALostEpilogOrAtOnceAfterAReboot) {
  const std::string path = start(job(7));
  sweep_after(5h);
  sweep_after(1h - 1s);
  EXPECT_TRUE(fs::exists(path));
  sweep_after(1s);
  EXPECT_FALSE(fs::exists(path) || fs::exists(job(7).state_directory()));
  start(job(7));
  reboot();
  settings.scratch.clear();
  EXPECT_TRUE(has_scratch("n1", settings));
  sweep_after(0s);
  EXPECT_FALSE(fs::exists(path));
}

TEST_F(Scratch, IsSweptAfterAPrologThatWasKilledBeforeItRecordedTheDirectory) {
  const std::string path = start(job(7));
  fs::remove(path + "/run-0");
  const std::string records = base + "/.steward/jobs/";
  const Directory record = Directory::at(records + list_directory(records, 9).at(0));
  ASSERT_NE(record.read_note("folder"), "");
  record.remove_note("folder");
  record.write_note("plan", "student/7");
  reboot();
  sweep_after(0s);
  EXPECT_TRUE(fs::is_empty(base + "/student") && fs::is_empty(records));
}

TEST_F(Scratch, IsSweptOnlyIfItsRunIsOverOnThisNode) {
  slurm.jobs = {{1, {.phase = Phase::running, .nodes = "n[1-2]"}},
                {2, {.phase = Phase::suspended, .nodes = "n1"}},
                {3, {.phase = Phase::ending}},
                {5, {.phase = Phase::running, .nodes = "n2"}},
                {6, {.phase = Phase::running, .nodes = "n1", .restarts = 1}},
                {7, {.phase = Phase::waiting}},
                {8, {.phase = Phase::ended}}};
  slurm.local_steps = {4};
  for (uint32_t id = 1; id <= 9; ++id) start(job(id));
  reboot();
  sweep_after(0s);
  EXPECT_EQ(list_directory(base + "/student", 9), (Strings{"1", "2", "3", "4"}));
}

TEST_F(Scratch, IsKeptWhileTheControllerIsUnreachable) {
  settings.keep_failed = 1h;
  const std::string ended = start(job(7));
  const std::string lost = start(job(8));
  slurm.is_controller_up = false;
  end(job(7));
  reboot();
  EXPECT_EQ(error_of([&] { sweep_after(1min); }), "no answer");
  EXPECT_TRUE(fs::exists(ended) && fs::exists(lost));
  slurm.is_controller_up = true;
  sweep_after(1h);
  EXPECT_TRUE(fs::is_empty(base + "/student"));
}

TEST_F(Scratch, OfAnotherNodeIsSweptOnlyAfterThatNodeIsDown) {
  const std::string path = start(job(7, "n2"));
  sweep_after(0s);
  slurm.unreachable_nodes = {"n2"};
  sweep_after(5h);
  EXPECT_TRUE(fs::exists(path));
  sweep_after(1h);
  EXPECT_FALSE(fs::exists(path));
}

TEST_F(Scratch, NeverRemovesWhatStewardDidNotMake) {
  const std::string user = base + "/student/";
  for (const std::string& path : {user + "7/old", user + "55/data", user + "thesis/text"})
    fs::create_directories(path);
  fs::create_directory_symlink(user + "55", start(job(7)) + "/link");
  fs::rename(start(job(8)), user + "saved");
  fs::rename(user + "thesis", user + "8");
  for (const uint32_t id : {7U, 8U, 55U}) end(job(id));
  sweep_after(5h);
  TearDown();
  const Strings names = list_directory(user, 9);
  ASSERT_EQ(names.size(), 4U);
  EXPECT_TRUE(has(names[1], "7.in-the-way."));
  for (const std::string& path : Strings{names[1] + "/old", "55/data", "8/text", "saved/run-0"})
    EXPECT_TRUE(fs::exists(user + path)) << path;
}

TEST_F(Scratch, IsNotCreatedThroughAUsersLink) {
  fs::create_directory(directory / "elsewhere");
  fs::create_directory_symlink(directory / "elsewhere", base + "/student");
  EXPECT_THROW(start(job(7)), UserCausedError);
  EXPECT_TRUE(fs::is_empty(directory / "elsewhere"));
}

TEST_F(NodeTest, TheLastGoodFileOfTheFirstReleaseStillOpens) {
  const std::string path = directory / "steward.yaml";
  const std::string text = "health:\xC2\xA0{timeout: 3s}\n";
  write_file(NodeState::directory() + "/last-good.yaml", text);
  write_file(path, text);
  const NodeConfig config = NodeConfig::in_force(path, false);
  EXPECT_EQ(config.health.timeout, 3s);
  EXPECT_TRUE(has(config.problem, "the last good file stays in force"));
  EXPECT_FALSE(uses_resctrl(config.resctrl));

  write_file(path, "health: {timeout: 4s}\n");
  EXPECT_EQ(NodeConfig::in_force(path, false).problem, "");
  fs::remove(path);
  EXPECT_EQ(NodeConfig::in_force(path, true).health.timeout, 4s);
}

TEST_F(NodeTest, ChecksThatHangLeaveTimeToDrainBeforeSlurmdKillsThem) {
  EXPECT_EQ(health::time_for_checks(60s), 45s);
  health::Run run{.settings = {.file = directory / "nhc.conf"},
                  .node = "n1",
                  .names = {"n1"},
                  .time_allowed = health::time_for_checks(9s)};
  EXPECT_TRUE(contains(health::first_variables(run), "TIMEOUT=4"));

  write_file(run.settings.file,
             "* || check_file_test -d /nosuch\n* || sleep 301 # steward: timeout=50ms\n"
             "* || sleep 302 # steward: timeout=50s\n* || true\n");
  run.time_allowed = 1500ms;
  const health::Outcome outcome = health::run_checks(run);
  Strings statuses;
  for (const health::Finding& finding : outcome.report.findings)
    statuses.emplace_back(name_of(finding.result.status));
  EXPECT_EQ(join(statuses, " "), "failed failed unknown unknown");
  EXPECT_EQ(outcome.report.cause_to_drain(), outcome.report.findings.data());
}

}  // namespace
}  // namespace steward::node
