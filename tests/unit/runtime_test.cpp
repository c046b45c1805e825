#include <future>

#include "core/config/last_good.h"
#include "policy/runtime/runtime.h"
#include "slurm/controller/cluster_watch.h"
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
    replace_file(directory / name, text);
  }
  void write_rules(std::string_view rules) const {
    write("steward.yaml", fmt::format("policy: {{rules: [{}]}}", rules));
  }
  PolicyLoader start() const {
    return {[this] { return directory / "steward.yaml"; }, directory / "state/saved"};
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

  TemporaryDirectory directory;
};

TEST_F(Loader, NeverTakesAFileThatIsStillBeingWritten) {
  write_rules("{use: require_gpu}");
  PolicyLoader loader = start();
  ASSERT_EQ(settle(loader), "require_gpu");
  for (const char* so_far : {"", "policy:\n", "policy:\n rules:\n - use: job_info\n"}) {
    write_file(directory / "steward.yaml", so_far);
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

TEST_F(Loader, AFileThatLostItsRulesToAFullDiskIsBroken) {
  const std::string whole =
      "# The site.\nservice: {}\npolicy:\n  log: x\n  rules:\n    - use: job_info\n";
  write("steward.yaml", whole);
  PolicyLoader loader = start();
  settle(loader);
  for (size_t length = 0; length < whole.size() - 1; ++length) {
    write("steward.yaml", whole.substr(0, length));
    ASSERT_EQ(settle(loader), "job_info") << length;
    ASSERT_NE(loader.loaded().error, "") << length;
  }
  for (const char* text : {"", "# Nothing.\n", "policy:\n", "policy:\n  rules:\n"}) {
    write("steward.yaml", text);
    PolicyLoader restarted = start();
    EXPECT_EQ(settle(restarted), "job_info") << text;
  }
  write_rules("");
  EXPECT_EQ(settle(loader), "");
}

TEST_F(Loader, AListFileThatBecomesEmptyIsBroken) {
  write_rules("{use: restrict_interactive}");
  write("interactive_partitions", "debug = -");
  PolicyLoader loader = start();
  settle(loader);
  write("interactive_partitions", "");
  settle(loader);
  EXPECT_TRUE(has(loader.loaded().error, "interactive_partitions has become empty"));
  PolicyLoader restarted = start();
  settle(restarted);
  EXPECT_EQ(restarted.loaded().error, loader.loaded().error);
  write("interactive_partitions", "# None.");
  settle(loader);
  EXPECT_EQ(loader.loaded().error, "");
}

TEST_F(Loader, ABackupSavesNothingAndTakesOverTheNewestGoodPolicy) {
  write_rules("{use: job_info}");
  PolicyLoader backup = start();
  for (int i = 0; i < 4; ++i) backup.poll(false);
  EXPECT_FALSE(file_exists(directory / "state/saved"));
  write_rules("{use: require_gpu}");
  PolicyLoader primary = start();
  settle(primary);
  write_rules("broken");
  for (int i = 0; i < 4; ++i) backup.poll(false);
  EXPECT_EQ(rules_of(backup), "job_info");
  EXPECT_EQ(settle(backup), "require_gpu");
}

/// Each of these values is refused in a file today.
TEST_F(Loader, ACopyThatTheFirstReleaseSavedKeepsItsMeaning) {
  make_directory(directory / "state");
  write("state/saved",
        "steward last good policy, format 1\n"
        "23\n/etc/slurm/steward.yaml\n"
        "22\n/etc/slurm/onboard_map\n"
        "0\n\n"
        "23\n/etc/slurm/steward.yaml\n"
        "77\npolicy:\n  rules:\n  - {use: auto_onboard, timeout: 2, except: {user: al bob}}\n\n"
        "0\n\n");
  write_rules("broken");
  PolicyLoader loader = start();
  ASSERT_EQ(settle(loader), "auto_onboard");
  EXPECT_EQ(loader.loaded().policy->needs.onboarding->timeout, 2min);
}

TEST_F(Loader, ADamagedCopyIsNoPolicy) {
  write_rules("{use: restrict_interactive}");
  write("interactive_partitions", "debug = - # \xFF\n");
  PolicyLoader first = start();
  settle(first);
  write_rules("broken");
  const std::string saved = read_file(directory / "state/saved", 4096);
  for (size_t length = 0; length <= saved.size(); ++length) {
    write_file(directory / "state/saved", saved.substr(0, length));
    PolicyLoader restarted = start();
    restarted.poll();
    ASSERT_EQ(rules_of(restarted), length == saved.size() ? "restrict_interactive" : "none")
        << length;
  }
}

TEST(UserDirectory, AHungServerCostsOneWaitAndItsAnswerIsKept) {
  std::promise<void> recovery;
  const auto questions = std::make_shared<std::atomic<int>>(0);
  UserDirectory users(
      [questions, recovered = recovery.get_future().share()](uint32_t /*uid*/) {
        ++*questions;
        recovered.wait();
        return User{.name = "student"};
      },
      {.usually = 50ms});
  for (int i = 0; i < 100'000; ++i)
    ASSERT_EQ(users.find(7)->error, "the user database does not answer");
  recovery.set_value();
  EXPECT_TRUE(eventually([&] { return users.find(7)->name == "student"; }));
  EXPECT_EQ(*questions, 1);
}

TEST(UserDirectory, OneHungLookUpDelaysNoOther) {
  std::promise<void> recovery;
  UserDirectory users(
      [recovered = recovery.get_future().share()](uint32_t uid) {
        if (uid == 7) recovered.wait();
        return User{.name = std::to_string(uid)};
      },
      {.usually = 50ms, .when_hung = 30s});
  EXPECT_EQ(users.find(7)->name, "");
  EXPECT_TRUE(eventually([&] { return users.find(8)->name == "8"; }));
  recovery.set_value();
}

TEST(UserDirectory, AClientsIdentityNeedsNoServer) {
  UserDirectory users([](uint32_t /*uid*/) -> User { throw Error("it was asked"); }, {});
  users.remember(7, {.name = "student", .groups = {"physics"}});
  EXPECT_EQ(users.find(7)->groups, Strings{"physics"});
  EXPECT_EQ(users.find(8)->error, "it was asked");
}

TEST(UserDirectory, KnowsRootButNotAnUnknownUid) {
  EXPECT_TRUE(contains(UserDirectory::from_system(0).groups, "root"));
  EXPECT_TRUE(has(UserDirectory::from_system(3'999'999'999).error, "no user with uid"));
}

TEST(DecisionLog, CountsWhatAStalledWriterHasNoRoomFor) {
  const TemporaryDirectory directory;
  write_file(directory / "log", "cut short by a crash");
  const auto policy = std::make_shared<Policy>(Policy{.log_path = directory / "log"});
  std::promise<void> recovery;
  DecisionLog log([recovered = recovery.get_future().share()](Record&) { recovered.wait(); },
                  10 * sizeof(Record));
  for (int i = 0; i < 100; ++i) log.add(std::make_unique<Record>(), policy);
  EXPECT_EQ(log.counts().dropped, 90U);
  recovery.set_value();
  log.flush(30s);

  EXPECT_EQ(log.counts().written, 10U);
  const std::string text = read_file(directory / "log", 1 << 20);
  const auto lines = split(text, "\n");
  ASSERT_EQ(lines.size(), 11U);
  EXPECT_EQ(read_record(lines[1]).decision.answer, Answer::accept);
}

TEST(DecisionLog, ItsMemoryLimitCoversTheOtherComponentsOfAJob) {
  const TemporaryDirectory directory;
  DecisionLog log([](Record&) {}, size_t{1} << 20);
  auto record = std::make_unique<Record>();
  record->request.other_components.assign(100, {.comment = std::string(20'000, 'x')});
  log.add(std::move(record), std::make_shared<Policy>(Policy{.log_path = directory / "log"}));
  EXPECT_EQ(log.counts().dropped, 1U);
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

TEST(ChangeStamp, ReportsEachMove) {
  slurm::ChangeStamp stamp;
  EXPECT_TRUE(stamp.may_have_changed(1000));
  EXPECT_FALSE(stamp.may_have_changed(1000));
  EXPECT_TRUE(stamp.may_have_changed(1001));
  EXPECT_FALSE(stamp.may_have_changed(1001));
}

TEST(ChangeStamp, TrustsNothingThatWasReadInTheSecondOfAChange) {
  ASSERT_TRUE(eventually([&] {
    slurm::ChangeStamp stamp;
    const time_t now = std::time(nullptr);
    stamp.may_have_changed(now);
    if (std::time(nullptr) != now) return false;  // The second ended too soon to tell.
    EXPECT_TRUE(stamp.may_have_changed(now));
    return true;
  }));
}

}  // namespace
}  // namespace steward::testing
