// Runs the decisions against a model of Slurm, with faults, administrators and crashes of stewardd.
#include <gtest/gtest.h>

#include <random>

#include "server/fleet/plan/plan.h"

namespace steward::fleet {
namespace {

constexpr UnixTime kSimulationStart = 1'800'000'000;
constexpr int64_t kRoundSeconds = 300;
constexpr int64_t kRoundsInADay = 24 * 3600 / kRoundSeconds;

struct SimulatedNode {
  enum class Defect : uint8_t { none, returns, fails_checks, fails_test, never_boots };

  NodeRecord* record = nullptr;
  Defect defect = Defect::none;
  std::optional<FaultClass> fault;  ///< What would cure it now.
  bool is_held_by_administrator = false;
  UnixTime busy_until = 0;
  UnixTime boots_at = 0;
  UnixTime fails_at = 0;
  uint64_t last_order = 0;
  int reboots = 0;
};

class SimulatedFleet {
 public:
  using Defect = SimulatedNode::Defect;

  SimulatedFleet(size_t count, unsigned seed) : random_(seed), nodes(count) {
    settings = {.is_enforced = true, .tests = {{.name = "burn"}}};
    seen.now = kSimulationStart;
    for (size_t index = 0; index < count; ++index) {
      const std::string name = fmt::format("n{}", index);
      nodes[index].record =
          &(seen.nodes[name] = {.name = name, .boot_time = kSimulationStart - 9999});
      if (index % 10 != 9) seen.agents[name];
    }
  }

  bool chance(double probability) { return std::bernoulli_distribution(probability)(random_); }
  int64_t up_to(int64_t most) { return std::uniform_int_distribution<int64_t>(0, most)(random_); }
  SimulatedNode& any_node() { return nodes[static_cast<size_t>(up_to(std::ssize(nodes) - 1))]; }

  void fail(SimulatedNode& node, FaultClass fault) {
    if (node.record->is_out() || state.repairs.contains(node.record->name)) return;
    node.fault = fault;
    node.busy_until = seen.now + up_to(8 * 3600);
    drain(node, CheckReason{FaultClass::reset, "check_gpu: a fault"}.text());
    active_.insert(&node);
  }

  void take_by_administrator(SimulatedNode& node) {
    drain(node, "bad cable");
    node.is_held_by_administrator = true;
  }

  void watch(SimulatedNode& node) { active_.insert(&node); }

  /// stewardd may crash before it stores the plan, or after any of the commands.
  void round(bool is_running, bool crashes) {
    seen.now += kRoundSeconds;
    for (SimulatedNode* node : active_) pass_time(*node);
    seen.elapsed = std::chrono::seconds(
        std::exchange(was_running_, is_running && !crashes) ? kRoundSeconds : 0);
    if (!is_running) return;
    Plan plan = decide(state, seen, settings);
    if (crashes && chance(0.3)) return;
    state = crashes ? State::deserialize(plan.state.serialized()) : std::move(plan.state);
    for (const Alert& alert : plan.alerts) subjects.insert(alert.subject);
    if (crashes) plan.commands.resize(static_cast<size_t>(up_to(std::ssize(plan.commands))));
    for (const Command& command : plan.commands) carry_out(command);
    for (const auto& [name, repair] : state.repairs) {
      if (const auto order = repair.order()) obey(named(name), *order);
    }
    check_limits();
  }

  SimulatedNode& named(const std::string& name) { return nodes.at(std::stoul(name.substr(1))); }

 private:
  void drain(SimulatedNode& node, const std::string& reason) const {
    node.record->is_drained = true;
    node.record->is_only_failing = false;
    node.record->reason = reason;
    node.record->reason_time = seen.now;
  }

  void pass_time(SimulatedNode& node) {
    NodeRecord& record = *node.record;
    record.is_busy = seen.now < node.busy_until;
    if (node.fails_at != 0 && seen.now >= node.fails_at) fail(node, FaultClass::reboot);
    if (node.boots_at == 0) return;
    if (seen.now < node.boots_at) {
      // ResumeTimeout is 60 seconds by default.
      if (std::exchange(record.is_absent, false)) record.is_drained = false;
      record.is_silent = true;
      return;
    }
    record.boot_time = std::exchange(node.boots_at, 0);
    if (std::exchange(record.is_absent, false)) record.is_down = false;
    record.is_silent = false;
    if (!record.is_drained) {  // ReturnToService=2
      record.is_down = false;
      record.reason.clear();
      node.is_held_by_administrator = false;
    }
    cure(node, FaultClass::reboot);
  }

  void cure(SimulatedNode& node, FaultClass repair) {
    if (node.defect != Defect::fails_checks && node.fault <= repair) node.fault.reset();
    if (node.fails_at != 0) node.fails_at = seen.now + 3600 + up_to(24 * 3600);
  }

  void require_free_to_disturb(const SimulatedNode& node) const {
    const std::string& name = node.record->name;
    EXPECT_FALSE(node.record->is_busy) << name;
    EXPECT_TRUE(node.record->is_drained && seen.reserved.contains(name)) << name;
    const bool is_rolling = state.repairs.at(name).is_rolling();
    EXPECT_TRUE(is_rolling ? node.reboots == 0 : node.fault.has_value()) << "healthy: " << name;
  }

  void obey(SimulatedNode& node, const NodeOrder& order) {
    // The agent looks at the node's reason itself.
    if (node.is_held_by_administrator || std::exchange(node.last_order, order.id) == order.id)
      return;
    if (order.kind != NodeOrder::Kind::check) require_free_to_disturb(node);
    if (order.kind == NodeOrder::Kind::reset_gpus) cure(node, FaultClass::reset);
    seen.agents.at(node.record->name) = {
        order.id, order.kind == NodeOrder::Kind::check && node.fault ? 1 : 0};
  }

  void reboot(SimulatedNode& node, const std::string& reason) {
    require_free_to_disturb(node);
    EXPECT_EQ(node.boots_at, 0) << "rebooted twice: " << node.record->name;
    ++node.reboots;
    node.record->reason = reason + " : reboot issued";
    node.record->is_down = node.record->is_absent = true;
    node.boots_at = node.defect == Defect::never_boots ? INT64_MAX : seen.now + 60 + up_to(900);
    active_.insert(&node);
  }

  void carry_out(const Command& command) {
    using enum Command::Kind;
    if (command.kind == cancel) return;
    SimulatedNode& node = named(command.node);
    EXPECT_TRUE(!node.is_held_by_administrator || command.kind == unreserve) << command.node;
    if (command.kind <= set_failing) this->drain(node, command.text);
    if (command.kind == set_failing) node.record->is_only_failing = true;
    if (command.kind == reboot) this->reboot(node, command.text);
    if (command.kind == reserve) seen.reserved.insert(command.node);
    if (command.kind == unreserve) seen.reserved.erase(command.node);
    if (command.kind == resume)
      *node.record = {.name = command.node, .boot_time = node.record->boot_time};
    if (command.kind != submit) return;
    EXPECT_TRUE(seen.reserved.contains(command.node));
    const bool fails = node.fault || node.defect == Defect::fails_test;
    seen.jobs_by_name[command.text] = {1, true, true, fails ? "FAILED" : "COMPLETED",
                                       fails ? 1 : 0};
  }

  void check_limits() {
    uint64_t rolling = 0;
    for (const auto& [name, repair] : state.repairs) {
      rolling += repair.is_rolling() ? 1 : 0;
      if (!repair.is_rolling()) starts.emplace(repair.began, name);
    }
    most_at_once = std::max(most_at_once, state.repairs.size() - rolling);
    most_rolling = std::max(most_rolling, rolling);
    std::erase_if(seen.jobs_by_name, [&](const auto&) { return chance(0.1); });  // MinJobAge
  }

  std::mt19937 random_;
  /// The nodes on which time has an effect. They are all in one array, so the order is fixed.
  std::set<SimulatedNode*> active_;
  bool was_running_ = false;

 public:
  std::vector<SimulatedNode> nodes;
  Settings settings;
  Observation seen;
  State state;
  std::set<std::string> subjects;
  std::set<std::pair<UnixTime, std::string>> starts;
  uint64_t most_at_once = 0;
  uint64_t most_rolling = 0;
};

/// One round in twenty crashes, and about once a day stewardd stays away for hours.
void run_with_crashes(SimulatedFleet& fleet, int64_t rounds,
                      const std::function<void()>& before_round) {
  for (int64_t away = 0; rounds-- > 0;) {
    before_round();
    away = fleet.chance(1.0 / kRoundsInADay) ? fleet.up_to(48) : std::max<int64_t>(away - 1, 0);
    fleet.round(away == 0, fleet.chance(0.05));
  }
}

void add_random_events(SimulatedFleet& fleet, size_t planted) {
  const auto is_ordinary = [&](const SimulatedNode& node) {
    return &node >= &fleet.nodes[planted];
  };
  if (SimulatedNode& node = fleet.any_node(); fleet.chance(0.1) && is_ordinary(node))
    fleet.fail(node, fleet.chance(0.5) ? FaultClass::reset : FaultClass::reboot);
  if (!fleet.state.repairs.empty() && fleet.chance(0.01)) {
    if (SimulatedNode& node = fleet.named(fleet.state.repairs.begin()->first); is_ordinary(node))
      fleet.take_by_administrator(node);
  }
}

void expect_starts_within_limits(const SimulatedFleet& fleet) {
  EXPECT_EQ(fleet.most_at_once, fleet.settings.at_most);
  for (auto start = fleet.starts.begin(); start != fleet.starts.end(); ++start) {
    const auto within_an_hour =
        std::distance(start, fleet.starts.lower_bound({start->first + 3600, ""}));
    EXPECT_LE(within_an_hour, 10);
  }
}

TEST(FleetSimulation, TwoThousandNodesOverThirtyDays) {
  constexpr size_t kPlanted = 40;
  SimulatedFleet fleet(2000, 2027);
  for (size_t index = 0; index < kPlanted; ++index) {
    SimulatedNode& node = fleet.nodes[index];
    node.defect = static_cast<SimulatedNode::Defect>(1 + index % 4);
    node.fails_at = kSimulationStart + fleet.up_to(20 * 24 * 3600);
    fleet.watch(node);
  }
  run_with_crashes(fleet, 29 * kRoundsInADay, [&] {
    add_random_events(fleet, kPlanted);
    // A person resets the breaker an hour later.
    if (fleet.state.breaker_tripped < fleet.seen.now - 3600)
      apply_request({FleetRequest::Action::reset_breaker}, fleet.state);
  });
  run_with_crashes(fleet, kRoundsInADay, [] {});

  expect_starts_within_limits(fleet);
  EXPECT_GT(fleet.starts.size(), 700);
  EXPECT_TRUE(fleet.state.repairs.empty() && fleet.seen.reserved.empty());
  size_t repaired_often = 0;
  for (const SimulatedNode& node : fleet.nodes) {
    const NodeRecord& record = *node.record;
    if (node.is_held_by_administrator) continue;
    if (node.defect != SimulatedNode::Defect::none) {
      EXPECT_TRUE(record.is_drained && record.reason.starts_with(kQuarantinePrefix))
          << record.name << record.reason;
      EXPECT_TRUE(fleet.subjects.contains(fmt::format("Node {} is in quarantine", record.name)));
      EXPECT_LE(node.reboots, 2);
    } else if (record.is_out()) {
      EXPECT_TRUE(record.reason.starts_with("Steward quarantine: failed again after 2 repairs"))
          << record.reason;
      ++repaired_often;
    }
  }
  EXPECT_LT(repaired_often, 10);
}

TEST(FleetSimulation, AFaultOnEveryNodeTripsTheBreakerUntilAPersonResetsIt) {
  SimulatedFleet fleet(500, 1);
  fleet.settings.at_most = 50;
  for (SimulatedNode& node : fleet.nodes) fleet.fail(node, FaultClass::reboot);
  run_with_crashes(fleet, 3 * kRoundsInADay, [] {});
  EXPECT_LE(fleet.starts.size(), 10);
  EXPECT_TRUE(fleet.subjects.contains("All repairs have stopped"));
  EXPECT_GE(fleet.state.needing_repair.size(), 490);
  EXPECT_TRUE(fleet.state.repairs.empty() && fleet.seen.reserved.empty());

  fleet.settings.breaker.repairs = 1000;
  apply_request({FleetRequest::Action::reset_breaker}, fleet.state);
  run_with_crashes(fleet, kRoundsInADay, [] {});
  EXPECT_TRUE(std::ranges::none_of(
      fleet.nodes, [](const auto& node) { return node.fault || node.record->is_out(); }));
}

TEST(FleetSimulation, RebootsThatDoNotComeBackTripTheBreaker) {
  SimulatedFleet fleet(100, 3);
  for (SimulatedNode& node : fleet.nodes) {
    node.defect = SimulatedNode::Defect::never_boots;
    fleet.fail(node, FaultClass::reboot);
  }
  run_with_crashes(fleet, 3 * kRoundsInADay, [] {});
  EXPECT_NE(fleet.state.breaker_tripped, 0);
  EXPECT_LE(std::ranges::count(fleet.nodes, 1, &SimulatedNode::reboots), 8);
}

TEST(FleetSimulation, ARollingRebootRebootsEachNodeOnceAndStopsAfterFailures) {
  SimulatedFleet fleet(300, 2);
  Rollout rollout{.id = 1, .at_most = 7};
  for (SimulatedNode& node : fleet.nodes) {
    rollout.waiting.push_back(node.record->name);
    node.busy_until = kSimulationStart + fleet.up_to(24 * 3600);
    fleet.watch(node);
  }
  fleet.nodes[10].defect = fleet.nodes[20].defect = SimulatedNode::Defect::fails_test;
  fleet.nodes[10].busy_until = fleet.nodes[20].busy_until = 0;
  fleet.take_by_administrator(fleet.nodes[30]);
  apply_request({FleetRequest::Action::reboot, rollout}, fleet.state);
  run_with_crashes(fleet, 3 * kRoundsInADay, [] {});
  EXPECT_EQ(fleet.state.rollout.value().phase, Rollout::Phase::stopped);
  EXPECT_GT(fleet.state.rollout.value().waiting.size(), 250);
  EXPECT_EQ(
      std::ranges::count_if(fleet.nodes, [](const auto& node) { return node.record->is_out(); }),
      3);

  apply_request({FleetRequest::Action::proceed}, fleet.state);
  run_with_crashes(fleet, 5 * kRoundsInADay, [] {});
  EXPECT_EQ(fleet.state.rollout.value().progress(),
            "297 done, 2 failed (n[10,20]), 1 skipped (n30)");
  EXPECT_EQ(fleet.most_rolling, 7);
  EXPECT_EQ(std::ranges::count(fleet.nodes, 1, &SimulatedNode::reboots), 299);
}

}  // namespace
}  // namespace steward::fleet
