#include "policy/engine/record.h"
#include "policy/runtime/reservations.h"
#include "support.h"

namespace steward::testing {
namespace {

Money euros(int64_t count) { return {count * 1'000'000}; }

/// A billing-minute costs 1.
Budget budget_of(Budget::Funds funds, int64_t time = 10'000) {
  Budget budget{.time = time, .recent_since = time - 3000, .accounts = {{"physics", funds}}};
  budget.tariff.currency = "EUR";
  budget.tariff.elsewhere.price = Price::parse("60").value();
  return budget;
}

TEST(Tariff, WeighsAsSlurmDoes) {
  Site site("[]");
  site.partition("normal").shapes[0].memory = 64 * 1024;
  const JobSpec job{.licenses = "x",
                    .tres_per_node = "gres:gpu:2",
                    .min_cpus = 4,
                    .min_mem_per_node = 32 * 1024,
                    .min_nodes = 1};
  Tariff tariff{.elsewhere = {.weights = "CPU=1.0,Mem=0.25G,GRES/gpu=2.0,License/x=1.5"}};
  for (const auto& [combine, billing] :
       {std::pair(Tariff::Combine::sum, 17U), std::pair(Tariff::Combine::max_tres, 9U),
        std::pair(Tariff::Combine::max_tres_gres, 13U)}) {
    tariff.combine = combine;
    EXPECT_EQ(tariff.greatest_billing(job, site.partition("normal")), billing);
  }
}

TEST(Tariff, RoundsUpToWholeCoresOnEachNode) {
  Site site("[]");
  site.partition("normal").shapes[0].cpus_per_core = 2;
  const Tariff tariff;
  const auto billing = [&](const JobSpec& job) {
    return tariff.greatest_billing(job, site.partition("normal"));
  };
  EXPECT_EQ(billing({}), 2U);
  EXPECT_EQ(billing({.min_cpus = 2, .min_nodes = 2, .num_tasks = 2}), 4U);
  EXPECT_EQ(billing({.cpus_per_task = 4, .min_cpus = 4}), 4U);
}

TEST(Tariff, AJobMayGetNodesOfDifferentKinds) {
  const Partition mixed{.total_nodes = 2,
                        .shapes = {{.cpus = 4, .cpus_per_core = 2}, {.cpus = 64}}};
  // One task takes a whole core of the small node, and nine run on the large one.
  EXPECT_GE(Tariff().greatest_billing({.max_nodes = 2, .min_nodes = 2, .num_tasks = 10}, mixed),
            11U);
}

TEST(Tariff, WeighsMemoryEvenIfSlurmDoesNotAllocateIt) {
  Partition partition{.total_nodes = 1, .shapes = {{8, 8000, 0}}};
  const Tariff tariff{.elsewhere = {.weights = "Mem=1"}};
  EXPECT_EQ(tariff.greatest_billing({}, partition), 8000U);
  partition.allocation.def_mem_per_cpu = 500;
  EXPECT_EQ(tariff.greatest_billing({}, partition), 500U);
}

// That release kept Slurm's settings with the prices, and its limits did not count them.
TEST(BudgetRule, GivesARecordOfTheFirstReleaseTheSameCost) {
  const Site site("[{use: limit, max: {cpus: 1}}, {use: budget}]");
  for (const auto& [settings, cost] :
       {std::pair(R"("cpu_grain":2,"def_mem_per_cpu":100)", 202),
        std::pair(R"("cpu_grain":1,"def_mem_per_node":900,"max_mem_per_cpu":300)", 903),
        std::pair(R"("cpu_grain":18446744073709551615)", 8008)}) {
    const policy::Record record = policy::read_record(std::string(R"({"version":1,"time":1,
      "request":{"kind":"batch","owner":1,"sender":1,"job":{"account":"a","time_limit":1}},
      "decision":{"answer":"accept"},
      "context":{"defaults":{},"partitions":[{"name":"p","default":true,"takes_jobs":true,
        "max_time":9,"max_nodes":9,"nodes":1,"cpus":8,"shapes":[{"cpus":8,"memory":8000,"gpus":0}]}],
      "budget":{"version":1,"time":1,"recent_since":1,"currency":"EUR","combine":"sum",
        "elsewhere":{"price":"0","cpu_grain":1},"usage_factors":{},
        "accounts":{"a":{"settled":"9000","recent":"0"}},
        "partitions":{"p":{"price":"60","weights":"CPU=1,Mem=1",)") +
                                                      settings + "}}}}}");
    const policy::Decision decision = decide(site.policy, record.request, record.context);
    ASSERT_EQ(decision.reason, "");
    EXPECT_EQ(decision.steps[1].reserved, euros(cost)) << settings;
  }
}

TEST(Budget, SurvivesARoundTripThroughItsFile) {
  Budget budget = budget_of({euros(-5), euros(7)});
  budget.tariff.partitions["gpu"] = {.price = {1}, .weights = "CPU=1", .over_time = 5};
  budget.tariff.usage_factors["expensive"] = {1'500'000};
  const auto text_of = [](const Budget& written) {
    std::string text;
    JsonWriter json(text);
    written.write(json);
    return text;
  };
  const Budget read = Budget::parse(text_of(budget));
  EXPECT_EQ(text_of(read), text_of(budget));
  EXPECT_EQ(read.accounts.at("physics").settled, euros(-5));
  EXPECT_EQ(read.tariff.rates_in("gpu").over_time, 5U);
}

class ReservationsTest : public ::testing::Test {
 protected:
  Money available(std::string_view account = "physics") const {
    return policy::Funds(reservations.funds()).available_to(account, {}, 0, 0).settled.value();
  }
  void adopt(const Budget& budget) {
    reservations.adopt(std::make_shared<Budget>(budget), budget.time);
  }
  void adopt(int64_t time, int64_t settled, int64_t recent) {
    adopt(budget_of({euros(settled), euros(recent)}, time));
  }

  policy::Reservations reservations;
};

TEST_F(ReservationsTest, CountAJobOnceWhetherOrNotTheSnapshotHasIt) {
  adopt(10'000, 100, 0);
  reservations.add({11'000, {"physics"}, euros(30)});
  EXPECT_EQ(available(), euros(70));
  adopt(11'000, 100, 30);  // In the same millisecond.
  EXPECT_EQ(available(), euros(70));
  adopt(11'001, 100, 0);  // It is not in the queue yet.
  EXPECT_EQ(available(), euros(70));
  adopt(12'000, 100, 30);
  EXPECT_EQ(available(), euros(70));
  reservations.add({12'500, {"physics"}, euros(20)});
  EXPECT_EQ(available(), euros(50));
  adopt(20'000, 70, 0);  // The second never became a job.
  EXPECT_EQ(available(), euros(70));
}

TEST_F(ReservationsTest, PassToAnotherProcessAndStayShort) {
  policy::Reservations first;
  for (int64_t time = 11'000; time < 11'050; ++time) first.add({time, {"physics"}, euros(1)});
  first.merge_before(11'040);
  EXPECT_EQ(first.own().size(), 11U);
  adopt(10'000, 100, 0);
  using policy::Reservations;
  reservations.inherit("first", Reservations::from_json(Reservations::to_json(first.own())),
                       12'000);
  EXPECT_EQ(available(), euros(50));
  adopt(20'000, 50, 0);
  EXPECT_EQ(available(), euros(50));
  EXPECT_FALSE(reservations.has_any_of("first"));
}

TEST_F(ReservationsTest, InANewAccountLastUntilASnapshotKnowsItsParent) {
  adopt(10'000, 100, 0);
  reservations.add({11'000, {"optics", "physics"}, euros(30)});
  adopt(20'000, 100, 0);
  EXPECT_EQ(available(), euros(70));
  Budget knowing = budget_of({euros(70)}, 30'000);
  knowing.tree.parents["optics"] = "physics";
  adopt(knowing);
  EXPECT_EQ(available("optics"), euros(70));
}

TEST_F(ReservationsTest, EndAlthoughTheClockWasAheadWhenTheyWereMade) {
  reservations.add({900'000'000, {"physics"}, euros(30)});
  adopt(10'000, 100, 0);
  EXPECT_EQ(available(), euros(70));
  adopt(20'000, 100, 0);
  EXPECT_EQ(available(), euros(100));
}

TEST(Tariff, CountsTheTimeThatAJobMayRunOver) {
  Site site("[]");
  Tariff tariff = budget_of({}).tariff;
  tariff.elsewhere.over_time = 5;
  EXPECT_EQ(tariff.greatest_cost({}, site.partition("normal"), {}, 10), euros(15));
}

TEST(BudgetRule, ReservesOnlyForAJobThatAllRulesAccept) {
  Site site("[{use: budget}, {use: deny, when: {partition: gpu}, message: Closed.}]");
  site.context.funds = {std::make_shared<Budget>(budget_of({euros(100)}))};
  const auto reserved = [&](const char* partition) {
    return site.submit({.partition = partition, .time_limit = 40}).decision.steps[0].reserved;
  };
  EXPECT_EQ(reserved("normal"), euros(40));
  EXPECT_EQ(reserved("gpu"), Money());
  EXPECT_EQ(site.submit({.time_limit = 101}).verdict(), "budget");
  EXPECT_TRUE(site.submit({.account = "chemistry", .time_limit = 101}).accepted());
  EXPECT_FALSE(site.submit({.account = "PHYSICS", .time_limit = 101}).accepted());
}

}  // namespace
}  // namespace steward::testing
