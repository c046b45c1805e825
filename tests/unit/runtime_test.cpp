#include <future>

#include "policy/runtime/runtime.h"
#include "policy/runtime/saved_policy.h"
#include "slurm/snapshot.h"
#include "support.h"

namespace steward::testing {
namespace {

using namespace std::chrono_literals;
using namespace policy;

class Loader : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    log::send_to([](log::Level /*level*/, const std::string& /*line*/) {});
  }

  void write(std::string_view name, std::string_view text) const {
    replace_file(folder / name, text);
  }
  void write_rules(std::string_view rules) const {
    write("steward.yaml", fmt::format("policy: {{rules: [{}]}}", rules));
  }
  PolicyLoader start() const {
    return {[this] { return folder / "steward.yaml"; }, folder / "state/saved"};
  }

  static std::string settle(PolicyLoader& loader) {
    for (int i = 0; i < 4; ++i) loader.poll();
    return rules_of(loader);
  }

  static std::string rules_of(const PolicyLoader& loader) {
    if (!loader.loaded().policy) return "none";
    Strings names;
    for (const ConfiguredRule& rule : loader.loaded().policy->rules) names.push_back(rule.name);
    return join(names, " ");
  }

  TemporaryFolder folder;
};

TEST_F(Loader, NeverTakesAFileThatIsStillBeingWritten) {
  write_rules("{use: require_gpu}");
  PolicyLoader loader = start();
  ASSERT_EQ(settle(loader), "require_gpu");
  for (const char* so_far : {"", "policy:\n", "policy:\n rules:\n - use: job_info\n"}) {
    write_file(folder / "steward.yaml", so_far);
    loader.poll();
    EXPECT_EQ(rules_of(loader), "require_gpu");
  }
  EXPECT_EQ(settle(loader), "job_info");
}

TEST_F(Loader, TakesAllFilesOrNone) {
  write_rules("{use: require_gpu}");
  PolicyLoader loader = start();
  settle(loader);
  write_rules("{use: job_info}, {use: restrict_interactive}");
  EXPECT_EQ(settle(loader), "require_gpu");
  write("interactive_partitions", "debug");
  EXPECT_EQ(settle(loader), "require_gpu");
  EXPECT_TRUE(has(loader.loaded().error, "interactive_partitions:1: "));
  write("interactive_partitions", "debug = -");
  EXPECT_EQ(settle(loader), "job_info restrict_interactive");
  EXPECT_EQ(loader.loaded().error, "");
}

TEST_F(Loader, ADamagedCopyIsNoPolicy) {
  write_rules("{use: restrict_interactive}");
  write("interactive_partitions", "debug = - # \xFF\n");
  PolicyLoader first = start();
  settle(first);
  write_rules("broken");
  const std::string saved = read_file(folder / "state/saved", 4096);
  for (size_t length = 0; length <= saved.size(); ++length) {
    write_file(folder / "state/saved", saved.substr(0, length));
    PolicyLoader restarted = start();
    restarted.poll();
    ASSERT_EQ(rules_of(restarted), length == saved.size() ? "restrict_interactive" : "none")
        << length;
  }
}

TEST(UserDirectory, AHungServerCostsOneWaitAndItsAnswerIsKept) {
  std::promise<void> recovery;
  std::atomic<int> questions = 0;
  UserDirectory users([&, recovered = recovery.get_future().share()](uint32_t /*uid*/) {
    ++questions;
    recovered.wait();
    return User{.name = "student"};
  });
  for (int i = 0; i < 1000; ++i) EXPECT_EQ(users.find(7, 5ms), nullptr);
  recovery.set_value();
  EXPECT_TRUE(eventually([&] { return users.find(7, 5ms) != nullptr; }));
  EXPECT_EQ(questions, 1);
}

TEST(UserDirectory, KnowsRootAndNotAStranger) {
  EXPECT_TRUE(contains(UserDirectory::from_system(0).groups, "root"));
  EXPECT_TRUE(has(UserDirectory::from_system(3'999'999'999).error, "no user with uid"));
}

TEST(DecisionLog, CountsWhatAStalledWriterHasNoRoomFor) {
  const TemporaryFolder folder;
  write_file(folder / "log", "cut short by a crash");
  const auto policy = std::make_shared<Policy>(Policy{.log_path = folder / "log"});
  std::promise<void> recovery;
  DecisionLog log(
      [recovered = recovery.get_future().share()](Record&, const Policy&) { recovered.wait(); },
      10 * sizeof(Record));
  for (int i = 0; i < 100; ++i) log.add(std::make_unique<Record>(), policy);
  EXPECT_EQ(log.counts().dropped, 90U);
  recovery.set_value();
  log.flush(30s);

  EXPECT_EQ(log.counts().written, 10U);
  const std::string text = read_file(folder / "log", 1 << 20);
  const auto lines = split(text, "\n");
  ASSERT_EQ(lines.size(), 11U);
  EXPECT_EQ(read_record(lines[1]).decision.answer, Answer::accept);
}

TEST(Statistics, FollowARuleByNameWhenTheOrderChanges) {
  Statistics statistics;
  statistics.count({.steps = {{.rule = "a", .outcome = Outcome::passed},
                              {.rule = "b", .outcome = Outcome::passed}}},
                   1500);
  statistics.count({.answer = Answer::reject,
                    .steps = {{.rule = "c"}, {.rule = "a", .outcome = Outcome::rejected}}},
                   500);
  const std::string json = statistics.to_json({}, {});
  EXPECT_TRUE(
      has(json, R"("decisions":{"accept":1,"reject":1,"retry":0,"ns":2000,"buckets":[1,1,0,)"));
  EXPECT_TRUE(has(json, R"("a":{"skipped":0,"passed":1,"rejected":1,)"));
  EXPECT_TRUE(has(json, R"("b":{"skipped":0,"passed":1,"rejected":0,)"));
}

TEST(Snapshot, IsHandedOutOnlyWhileItsStampStands) {
  time_t stamp = 1000;
  slurm::Snapshot<int> snapshot(&stamp);
  Worker idle("idle", [] { return Worker::kUntilWoken; });
  EXPECT_EQ(snapshot.get(idle, 0ms), nullptr);
  snapshot.renew([] { return 1; });
  EXPECT_EQ(*snapshot.get(idle, 0ms), 1);
  EXPECT_FALSE(snapshot.renew([] { return 2; }));
  stamp = 1001;
  EXPECT_EQ(snapshot.get(idle, 0ms), nullptr);
}

TEST(Snapshot, FetchedInTheSecondOfAChangeServesOnlyThoseWhoWaited) {
  Worker idle("idle", [] { return Worker::kUntilWoken; });
  ASSERT_TRUE(eventually([&] {
    const time_t stamp = std::time(nullptr);
    slurm::Snapshot<int> snapshot(&stamp);
    auto waiter = std::async(std::launch::async, [&] { return snapshot.get(idle, 30s); });
    eventually([&] { return snapshot.renew([] { return 1; }); });
    EXPECT_NE(waiter.get(), nullptr);
    if (std::time(nullptr) != stamp) return false;  // The second ended too soon to tell.
    EXPECT_EQ(snapshot.get(idle, 0ms), nullptr);
    return true;
  }));
}

}  // namespace
}  // namespace steward::testing
