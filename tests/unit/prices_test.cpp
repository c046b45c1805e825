// Prices by account, QOS and GPU type; lost runs; and refunds of many runs.
#include "bill_commands.h"
#include "server/billing/ledger/accounts.h"

namespace steward::testing {
namespace {

constexpr const char* kSpecialPrices = R"(price: 1
  prices:
    - {partition: gpu, price: 2}
    - {gpu_type: [A100, h100], price: 3}
    - {gpu_type: h100, from: 2028-01, price: 30}
    - {qos: premium, price: 4}
    - {account: science, price: 5}
    - {account: science, qos: premium, price: 6}
    - {account: physics, partition: gpu, price: 7})";

TEST(SpecialPrices, TheNearestAccountComesFirstThenQosGpuTypeAndPartition) {
  const PriceList prices = settings_from(kSpecialPrices).prices;
  const auto price = [&](const char* partition, const char* qos, const Strings& accounts,
                         const Strings& gpus = {}, int day = 20270101) {
    return prices.at({partition, qos, accounts}, Day{day}.start(), gpus).text();
  };
  const Strings physics{"physics", "science", "root"};
  EXPECT_EQ(price("gpu", "normal", {"art"}, {"t4"}), "2");
  EXPECT_EQ(price("gpu", "normal", {"art"}, {"t4", "A100"}), "3");
  EXPECT_EQ(price("gpu", "normal", {"art"}, {"a100", "h100"}, 20280101), "30");
  EXPECT_EQ(price("gpu", "premium", {"art"}, {"a100"}), "4");
  EXPECT_EQ(price("cpu", "normal", physics), "5");
  EXPECT_EQ(price("cpu", "premium", physics), "6");
  EXPECT_EQ(price("gpu", "premium", physics), "7");
}

class SpecialPriceTest : public BillCommandTest {
 protected:
  SpecialPriceTest() : BillCommandTest(kSpecialPrices) {
    billing.ledger().write([](Store& store) {
      billing::update_account_tree(store,
                                   {{{"root", ""}, {"science", "root"}, {"physics", "science"}}});
    });
  }

  JobRun ended(const std::string& state, const std::string& account = "art") {
    JobRun hour = hour_of_job(++jobs);
    hour.state = state;
    hour.account = account;
    return hour;
  }
  void enter(const std::vector<JobRun>& runs) { post(billing.ledger(), *billing.settings(), runs); }
  std::string refund(Fields fields) {
    fields["reason"] = "outage";
    return join(run("refund", fields).notes, " ");
  }
  std::string owed() { return column_of(run("statement", {{"by", "cluster"}}), "amount"); }
};
RUN_ON_BOTH_DATABASES(SpecialPriceTest);

TEST_P(SpecialPriceTest, TheSnapshotPricesAJobAtTheMostThatItMayBeCharged) {
  slurm.nodes.nodes = {{.partitions = {"normal"}, .gres = "gpu:t4:4"},
                       {.partitions = {"normal"}, .gres = "gpu:a100:4"},
                       {.partitions = {"other"}, .gres = "gpu:h100:4"}};
  std::string text;
  JsonWriter json(text);
  next_round().budget.write(json);
  const Budget budget = Budget::parse(text);
  const auto price = [&](const Text& gpus, const char* account = "art", const Strings& qos = {},
                         const char* name = "normal") {
    const Partition partition{.name = name, .total_nodes = 2, .shapes = {{8, 8000, 4}}};
    return budget.tariff
        .greatest_price({.tres_per_node = gpus}, partition, budget.association_of(account, qos))
        .text();
  };
  EXPECT_EQ(price(std::nullopt), "1");
  EXPECT_EQ(price("gres:gpu:t4:1"), "1");
  EXPECT_EQ(price("gres:gpu:1"), "3");
  EXPECT_EQ(price("gres:gpu:t4:0,gres:gpu:1"), "3");
  EXPECT_EQ(price("gres:gpu:1", "art", {}, "other"), "30");
  EXPECT_EQ(price(std::nullopt, "art", {"normal", "premium"}), "4");
  EXPECT_EQ(price(std::nullopt, "physics"), "5");
}

TEST_P(SpecialPriceTest, ARunThatMovesToAnotherAccountGetsItsPrice) {
  JobRun moved = ended("COMPLETED");
  enter({moved});
  moved.account = "physics";
  enter({moved});
  EXPECT_EQ(column_of(run("jobs", {}), "amount"), "2.00 -2.00 10.00");
}

TEST_P(SpecialPriceTest, LostRunsAreFreeAndEarlierChargesStay) {
  billing::Settings before = *billing.settings();
  before.charges_lost_runs = true;
  JobRun earlier = ended("NODE_FAIL");
  post(billing.ledger(), before, {earlier});
  JobRun refused = ended("REQUEUED");
  refused.was_refused = true;
  enter({earlier, ended("NODE_FAIL"), refused, ended("REQUEUED")});
  EXPECT_EQ(column_of(run("jobs", {}), "amount"), "2.00 0.00 0.00 2.00");
  EXPECT_TRUE(has(column_of(run("jobs", {{"state", "node_fail"}}), "note"),
                  "not charged, because a node failed"));

  earlier.end += 3600;
  refused.end += 3600;
  enter({earlier, refused});
  EXPECT_EQ(owed(), "6.00");
}

TEST_P(SpecialPriceTest, ARefundTakesTheFiltersOfJobsAndGivesNothingTwice) {
  JobRun corrected = ended("TIMEOUT");
  enter({corrected, ended("TIMEOUT"), ended("TIMEOUT", "physics"), ended("FAILED"),
         ended("COMPLETED")});
  corrected.end += 3600;
  enter({corrected});
  refund({{"job", "1002"}, {"amount", "0.5"}});
  EXPECT_EQ(column_of(run("jobs", {{"state", "FAILED,completed"}}), "job"), "1004 1005");

  Fields timeouts{{"state", "TIMEOUT"}, {"account", "art"}, {"dry-run", "yes"}};
  EXPECT_EQ(refund(timeouts), "Would enter: refund of -5.50 SU for 2 runs.");
  EXPECT_EQ(owed(), "19.50");
  timeouts.erase("dry-run");
  EXPECT_EQ(refund(timeouts), "Entered: refund of -5.50 SU for 2 runs.");
  EXPECT_EQ(owed(), "14.00");
  for (const auto& mistake : std::vector<std::pair<Fields, std::string>>{
           {timeouts, "no such run has anything left"},
           {{}, "give a job, or choose runs"},
           {{{"cluster", "lab"}}, "give a job, or choose runs"},
           {{{"state", "FAILED"}, {"amount", "1"}}, "need a job"},
           {{{"state", "FAILED,"}}, "--state takes"},
           {{{"state", "TIMOUT"}}, "not 'TIMOUT'"}})
    EXPECT_TRUE(has(error_of([&] { refund(mistake.first); }), mistake.second));
  EXPECT_EQ(owed(), "14.00");
}

}  // namespace
}  // namespace steward::testing
