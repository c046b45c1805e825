#include <gtest/gtest.h>

#include "fake_slurm.h"
#include "node/health/counters.h"
#include "node/health/xid.h"
#include "server/fleet/history/black_holes.h"
#include "server/fleet/history/lost_jobs.h"
#include "server/fleet/history/outages.h"
#include "server/fleet/history/queries.h"
#include "server/fleet/history/schema.h"
#include "server/fleet/plan/plan.h"
#include "test_storage.h"

namespace steward::fleet {
namespace {

TEST(CheckReason, OnlyItsStartGivesTheClass) {
  const auto class_in = [](std::string_view reason) {
    return CheckReason::read(reason).value().fault;
  };
  EXPECT_EQ(class_in(CheckReason{FaultClass::reboot, "check_gpu: x"}.text()), FaultClass::reboot);
  EXPECT_EQ(class_in("Steward: check_ps_time: a job named [reboot] "), FaultClass::person);
  EXPECT_EQ(class_in("Steward: [reboot] check_gpu: x (new line, on trial)"), FaultClass::person);
  EXPECT_FALSE(CheckReason::read("[reboot] by an administrator"));
}

TEST(Xid, AUsersCrashIsNotOne) {
  for (const char* text : {"NVRM: Xid ()79 [77]: segfault at 0 ip 0 in a.out[400000+1000]",
                           "NVRM: Xid ([77]: segfault at 0 in 0000:3b:00): 79, [400000+1000]",
                           "NVRM: [77]: segfault at 0 in fallen off the bus[400000+1000]",
                           "NVRM: Xid ()79  invoked oom-killer: gfp_mask=0xcc0"})
    EXPECT_FALSE(health::Xid::in({.text = text})) << text;
  EXPECT_EQ(health::Xid::in({.text = "NVRM: Xid (PCI:0000:3b:00): 13, name=[x]"}).value().fault,
            FaultClass::application);
}

TEST(KernelMessage, ItsTimeIsNotRoundedTwice) {
  using namespace std::chrono;
  const auto wall = system_clock::now();
  const auto uptime = floor<microseconds>(steady_clock::now().time_since_epoch());
  const auto second = floor<seconds>(wall) - 2s;
  for (const auto written : {second + 100ms, second + 900ms}) {
    const auto stamp =
        static_cast<uint64_t>(floor<microseconds>(uptime - (wall - written)).count());
    EXPECT_EQ(health::KernelMessage{.microseconds = stamp}.time(), system_clock::to_time_t(second));
  }
}

TEST(Counters, CountOnlyWhatRoseWithinTheWindow) {
  const auto rise_at = [](double time, uint64_t value) {
    return health::Counters("test", true, time).rise("errors", value, std::chrono::seconds(100));
  };
  EXPECT_EQ(rise_at(0, 500), 0);
  EXPECT_EQ(rise_at(10, 503), 3);
  EXPECT_EQ(rise_at(90, 504), 4);
  EXPECT_EQ(rise_at(120, 504), 1);
  EXPECT_EQ(rise_at(130, 0), 0);
  EXPECT_EQ(rise_at(1130, 50), 5);
}

TEST(Counters, AMinuteCountsOnce) {
  uint64_t minutes = 0;
  for (int second = 0; second < 900; second += 10)
    minutes = health::Counters("test", true, second)
                  .minutes_with("slow", second < 540, std::chrono::minutes(10));
  EXPECT_EQ(minutes, 4);
}

class FleetPlanTest : public ::testing::Test {
 protected:
  FleetPlanTest() {
    for (const char* name : {"n1", "n2", "n3", "n4", "n5"})
      seen.nodes[name] = {.name = name, .boot_time = 1000};
  }

  Plan round() {
    Plan plan = decide(state, seen, settings);
    state = plan.state;
    return plan;
  }

  /// Ends the job of the one scheduled test.
  Plan end_test(const std::string& job_state, int exit_status, const std::string& comment = "") {
    const auto [node, run] = *state.scheduled.begin();
    seen.jobs_by_name = {
        {TestJob::name_for(run.test, run.id), {1, true, true, job_state, exit_status, 5, comment}}};
    return round();
  }

  static size_t count(const Plan& plan, Command::Kind kind) {
    return std::ranges::count(plan.commands, kind, &Command::kind);
  }

  Settings settings{.is_enforced = true, .at_most = 1};
  Observation seen{.now = 1'800'000'000};
  State state;
};

TEST_F(FleetPlanTest, ShadowModeSaysOnceWhatItWouldDo) {
  settings.is_enforced = false;
  seen.nodes["n1"].is_drained = true;
  seen.nodes["n1"].reason = "Steward: [reboot] check_gpu: lost";
  seen.black_holes["n2"] = "many jobs failed";
  const Plan plan = round();
  EXPECT_TRUE(plan.commands.empty());
  EXPECT_EQ(plan.events.at(0).text, "would repair it with a reboot: check_gpu: lost");
  EXPECT_EQ(plan.alerts.at(0).subject, "Node n2 seems faulty, and is still in service");
  EXPECT_TRUE(round().events.empty());
}

TEST_F(FleetPlanTest, AfterTheStateIsLostNoNodeStaysInRepairOrReserved) {
  seen.nodes["n1"].is_drained = true;
  seen.nodes["n1"].reason = "Steward repair: check_gpu: lost";
  seen.reserved = {"n1"};
  seen.jobs_by_name["steward-validate-burn-1"] = {.id = 7};
  const Plan plan = round();
  EXPECT_EQ(plan.commands.at(0).text,
            "Steward quarantine: stewardd has no record of this repair; check_gpu: lost");
  EXPECT_EQ(count(plan, Command::Kind::cancel) + count(plan, Command::Kind::unreserve), 2);
}

class RollingReboot : public FleetPlanTest {
 protected:
  /// Until n1 has our reason and its reservation.
  void start(const std::string& command) {
    seen.agents = {{"n1", {}}};
    apply_request({FleetRequest::Action::reboot,
                   {.id = 1, .command = command, .failure_limit = 1, .waiting = {"n1", "n2"}}},
                  state);
    node.reason = round().commands.at(0).text;
    node.is_drained = node.is_only_failing = true;
    seen.reserved = {"n1"};
    node.reason = round().commands.at(0).text;
    node.is_only_failing = false;
  }

  NodeRecord& node = seen.nodes["n1"];
};

TEST_F(RollingReboot, ANodeThatComesBackWithTooFewGpusHasFailed) {
  for (const bool keeps_reason : {false, true}) {
    state = {};
    node = {.name = "n1", .boot_time = 1000};
    start("");
    node.reason = round().commands.at(0).text;
    node.boot_time = seen.now;
    node.is_misconfigured = true;
    if (!keeps_reason) node.reason = "gres/gpu count reported lower than configured (0 < 8)";
    EXPECT_TRUE(round().commands.at(0).text.starts_with(kQuarantinePrefix));
    EXPECT_EQ(state.rollout.value().progress(),
              "0 done, 1 failed (n1), 1 waiting (n2); 1 node failed");
  }
}

TEST_F(RollingReboot, ABootTimeThatJumpsOrWasUnknownIsNoReboot) {
  start("update");
  round();
  node.boot_time = 1030;
  EXPECT_TRUE(round().commands.empty());
  node.boot_time = 0;
  seen.agents["n1"] = {state.repairs.at("n1").step_id, 0};
  round();
  node.boot_time = 1030;
  EXPECT_EQ(count(round(), Command::Kind::reboot), 1);
}

TEST_F(RollingReboot, IfStewarddCannotWorkTheNodeReturnsToService) {
  start("");
  seen.reserved.clear();
  seen.errors["n1"] = "Invalid user id";
  seen.elapsed = std::chrono::hours(1);
  EXPECT_EQ(round().commands.at(0).kind, Command::Kind::resume);
  EXPECT_EQ(state.rollout.value().progress(),
            "0 done, 2 waiting (n[1-2]); n1: it could not be reserved: Invalid user id");
}

class TestAmongUsers : public FleetPlanTest {
 protected:
  TestAmongUsers() {
    settings.tests = {{.name = "burn"}};
    state.repairs["n1"] = {.first_reason = "fault",
                           .step = Repair::Step::validating,
                           .is_claimed = true,
                           .tests_left = {"burn"}};
    node.is_drained = true;
    node.reason = "Steward repair: fault";
    seen.users_reservations["n1"] = {"course", seen.now + 9999};
  }

  NodeRecord& node = seen.nodes["n1"];
};

TEST_F(TestAmongUsers, ItWaitsIfTheReservationEndsSoonAndIsReplacedIfThatEndsEarly) {
  seen.users_reservations["n1"].end = seen.now + 60;
  EXPECT_TRUE(round().commands.empty());
  seen.users_reservations["n1"].end += 9999;
  seen.jobs_by_name[round().commands.at(0).text] = {.id = 7};
  seen.users_reservations.clear();
  EXPECT_EQ(round().commands.at(0).kind, Command::Kind::cancel);
  EXPECT_EQ(round().commands.at(0).kind, Command::Kind::reserve);
}

TEST_F(TestAmongUsers, AJobThatGetsTheNodeFirstDoesNotPutItInQuarantine) {
  seen.jobs_by_name[round().commands.at(0).text] = {.id = 7};
  EXPECT_EQ(round().commands.at(0).kind, Command::Kind::resume);
  node = {.name = "n1", .boot_time = 1000, .is_busy = true};
  seen.elapsed = std::chrono::hours(2);
  EXPECT_TRUE(round().events.at(0).text.starts_with("not tested"));
  EXPECT_EQ(round().events.at(0).text, "done");
}

TEST_F(FleetPlanTest, AfterTheStateIsLostANodeInValidationKeepsItsReservationUntilItIsDrained) {
  seen.reserved = {"n1"};
  const Plan plan = round();
  ASSERT_EQ(plan.commands.size(), 1);
  EXPECT_EQ(plan.commands[0].text, "Steward quarantine: stewardd has no record of this repair");
}

TEST_F(FleetPlanTest, ANodeThatSomeoneHasRebootedGetsTimeForItsChecks) {
  seen.nodes["n1"] = {.name = "n1",
                      .reason = "Steward: [reboot] check_gpu: lost : reboot issued",
                      .reason_time = seen.now - 100,
                      .boot_time = seen.now - 50,
                      .is_drained = true};
  EXPECT_TRUE(round().commands.empty());
  seen.now += 1800;
  EXPECT_EQ(round().commands.at(0).text, "Steward repair: check_gpu: lost");
}

TEST_F(FleetPlanTest, AQuarantineIsRepeatedUntilSlurmShowsItOrAPersonHasTheNode) {
  seen.black_holes["n1"] = "many jobs failed";
  round();
  seen.black_holes.clear();
  seen.nodes["n1"].is_down = true;
  seen.nodes["n1"].reason = "Not responding";
  EXPECT_EQ(round().commands.at(0).text, "Steward quarantine: black hole: many jobs failed");
  seen.nodes["n1"].reason = "Not responding to IPMI";
  EXPECT_TRUE(round().commands.empty());
}

TEST_F(FleetPlanTest, ATestThatFailsEverywhereDrainsAtMostOneNode) {
  settings.tests = {{.name = "burn", .every = std::chrono::days(7)}};
  round();
  EXPECT_EQ(count(end_test("COMPLETED", 0), Command::Kind::drain), 0);
  EXPECT_EQ(count(end_test("FAILED", 127), Command::Kind::drain), 0);
  EXPECT_EQ(count(end_test("FAILED", 1), Command::Kind::drain), 1);
  state.to_quarantine.clear();
  const Plan plan = end_test("FAILED", 1);
  EXPECT_EQ(count(plan, Command::Kind::drain), 0);
  EXPECT_EQ(plan.alerts.at(0).subject, "The test burn may be broken");
}

TEST_F(FleetPlanTest, ASlowNodeIsFlaggedAmongItsOwnKindAndEachIsTestedAgainInTime) {
  settings.tests = {{.name = "burn", .every = std::chrono::days(7)}};
  seen.nodes["n2"].gres = "gpu:older:4";
  round();
  for (const char* score : {"70 GB/s", "10 GB/s", "100", "101"})
    EXPECT_TRUE(end_test("COMPLETED", 0, score).alerts.empty());
  const Plan plan = end_test("COMPLETED", 0, "100");
  ASSERT_EQ(plan.alerts.size(), 1);
  EXPECT_EQ(plan.alerts[0].subject, "Node n1 is slower than others of its kind");
  EXPECT_EQ(plan.alerts[0].text, "burn is slow: it reaches 70% of the median of 4 similar nodes");
  EXPECT_TRUE(plan.commands.empty());
  seen.now += int64_t{7} * 86400;
  seen.nodes["n1"].is_busy = true;
  EXPECT_EQ(round().commands.at(0).node, "n2");
}

JobRun run_on(const std::string& nodes, int64_t uid, UnixTime end, const std::string& state) {
  JobRun run = testing::run_of(end * 10 + uid, end - 1, end);
  run.uid = uid;
  run.state = state;
  run.node_list = nodes;
  run.nodes = nodes.ends_with(']') ? 3 : 1;
  return run;
}

TEST(BlackHoleFinder, NeedsSeveralUsersWhoseJobsSucceedElsewhere) {
  BlackHoleFinder finder;
  const auto fail_twice = [&](int64_t uid, UnixTime time) {
    for (const UnixTime end : {time, time + 1, time + 1})
      finder.add(run_on("n1", uid, end, "FAILED"), time);
  };
  for (const int64_t uid : {1, 2, 3}) fail_twice(uid, 5000);
  for (const int64_t uid : {1, 2}) finder.add(run_on("n2", uid, 4000, "COMPLETED"), 5000);
  EXPECT_TRUE(finder.take(5010).empty());
  finder.add(run_on("n2", 3, 5010, "COMPLETED"), 5010);
  EXPECT_EQ(finder.take(5010).at(0).victims.size(), 6);
  fail_twice(1, 5000);
  EXPECT_TRUE(finder.take(5020).empty());

  for (const int64_t uid : {1, 2, 3}) fail_twice(uid, 5100);
  JobRun running = run_on("n1", 4, 5110, "RUNNING");
  running.end = 0;
  finder.add(running, 5180);
  EXPECT_TRUE(finder.take(5180).empty());
}

class FleetHistoryTest : public testing::OnBothDatabases {
 protected:
  void poll(UnixTime now, const std::string& reason = "", UnixTime since = 0, UnixTime boot = 50) {
    const NodeRecord node{.name = "n1",
                          .reason = reason,
                          .reason_time = since,
                          .boot_time = boot,
                          .is_drained = !reason.empty()};
    writer->write([&](Store& store) { record_nodes(store, {.nodes = {node}}, now); });
  }

  std::string timeline() {
    Strings lines;
    for (const NodeEvent& event : read_timeline(*storage.reader(fleet_schema()), "n1", 0, 9999))
      lines.push_back(fmt::format("{} {}", event.time, event.kind_name()));
    return join(lines, ", ");
  }

  std::shared_ptr<StoreWriter> writer = storage.writer(fleet_schema());
};

TEST_P(FleetHistoryTest, SlurmdbdAddsWhatThePollsHaveMissed) {
  poll(100);
  poll(130, "Steward: check_fs_free", 110, 51);
  poll(160, "Steward repair: x", 150);
  poll(190, "Steward repair: x : reboot issued", 180);
  poll(500, "", 0, 300);
  EXPECT_EQ(timeline(), "110 drain, 300 reboot, 500 resume");
  poll(900, "bad cable", 890, 301);
  const std::vector<NodeOutage> exact{{"n1", 120, 150, false, "Steward: check_fs_free"},
                                      {"n1", 150, 180, false, "Steward repair: x"},
                                      {"n1", 180, 470, true, "Steward repair: x : reboot issued"},
                                      {"n1", 480, 490, true, "Not responding"},
                                      {"n1", 890, 0, false, "bad cable"}};
  for (int repeat = 0; repeat < 2; ++repeat)
    writer->write([&](Store& store) { merge_outages(store, exact, 900); });
  EXPECT_EQ(timeline(), "110 drain, 300 reboot, 470 resume, 480 down, 490 resume, 890 drain");

  const NodeTotals totals = rank_nodes(*storage.reader(fleet_schema()), 0, 1000).at(0);
  EXPECT_EQ(std::tuple(totals.failures, totals.manual_drains, totals.reboots, totals.seconds_out,
                       totals.reason),
            std::tuple(2, 1, 1, 360 + 10 + 110, "bad cable"));
  EXPECT_EQ(rank_nodes(*storage.reader(fleet_schema()), 400, 1000).at(0).seconds_out,
            70 + 10 + 110);
}

TEST_P(FleetHistoryTest, APersonWhoTakesOverARepairIsOneManualDrain) {
  poll(130, "Steward repair: check_gpu: lost", 110);
  poll(160, "bad memory", 150);
  poll(190, "bad memory, ticket 7", 180);
  const NodeTotals totals = rank_nodes(*storage.reader(fleet_schema()), 0, 200).at(0);
  EXPECT_EQ(std::pair(totals.failures, totals.manual_drains), (std::pair<int64_t, int64_t>(1, 1)));
}

TEST_P(FleetHistoryTest, AFaultThatReturnsDuringTheTestsIsTheSameFailure) {
  const auto end_repair = [&](UnixTime time, const std::string& text) {
    const std::vector<NodeEvent> events{{"n1", time, NodeEvent::Kind::repair, text}};
    writer->write([&](Store& store) { add_events(store, events); });
  };
  poll(130, "Steward repair: check_gpu: lost", 110);
  end_repair(140, "done");
  poll(150, "", 0);
  poll(160, "Steward repair: check_gpu: lost", 155);
  poll(170, "", 0);
  poll(180, "Steward: [reboot] check_gpu: lost", 175);
  end_repair(181, "goes into quarantine, because it failed while validating");
  poll(190, "Steward quarantine: it failed while validating", 181);
  const NodeTotals totals = rank_nodes(*storage.reader(fleet_schema()), 0, 200).at(0);
  EXPECT_EQ(std::pair(totals.failures, totals.seconds_out), (std::pair<int64_t, int64_t>(2, 85)));
}

TEST_P(FleetHistoryTest, AJobIsLostOnlyToTheNodeThatFailed) {
  writer->write([&](Store& store) {
    merge_outages(store, {{"n2", 999, 2000, true, "Not responding"}}, 3000);
    const std::vector<NodeEvent> xids{
        {"n3", 4999, NodeEvent::Kind::xid, "Xid 79", FaultClass::reboot},
        {"n1", 4999, NodeEvent::Kind::xid, "Xid 13", FaultClass::application}};
    add_events(store, xids);
    const std::vector runs{run_on("n[1-3]", 1, 1000, "NODE_FAIL"), run_on("n2", 1, 1000, "FAILED"),
                           run_on("n[1-3]", 1, 5000, "FAILED"), run_on("n3", 1, 5000, "COMPLETED"),
                           run_on("n3", 1, 5005, "FAILED")};
    Strings lost;
    for (const NodeEvent& event : find_lost_jobs(store, runs))
      lost.push_back(fmt::format("{} {}", event.node, event.time));
    EXPECT_EQ(lost, (Strings{"n2 1000", "n3 5000"}));
  });
}

RUN_ON_BOTH_DATABASES(FleetHistoryTest);

}  // namespace
}  // namespace steward::fleet
