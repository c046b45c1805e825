#include "server/feed/follower.h"

#include <gtest/gtest.h>

#include "core/store/sqlite.h"
#include "fake_slurm.h"
#include "fake_time.h"
#include "server/feed/finished_jobs.h"
#include "support.h"

namespace steward::testing {
namespace {

using namespace std::chrono_literals;
using Ids = std::vector<int64_t>;

constexpr UnixTime kStart = 1'750'000'000;
constexpr int64_t kDay = 24 * 3600;

/// A consumer of finished jobs, with a store that outlives a restart.
class Recorder final : public StoreWriter {
 public:
  Recorder() {
    store.run_script(std::string(feed::FinishedJobs::kTables) +
                     "CREATE TABLE seen (job_id INTEGER)");
  }

  void write(const std::function<void(Store&)>& work) override {
    store.transaction([&] { work(store); });
  }

  feed::FinishedJobs& start(int64_t history_seconds = 0) {
    const auto handle = [this](const std::vector<JobRun>& runs, Store& into,
                               slurm::Database& /*database*/) {
      for (const JobRun& run : runs) into.run("INSERT INTO seen VALUES (?)", {run.job_id});
      after_writing();
    };
    return consumer_.emplace(
        *this,
        feed::FinishedJobs::Options{.name = "test",
                                    .history_seconds = history_seconds,
                                    .handle = handle,
                                    .on_round = [this](const std::string& text) { error = text; },
                                    .interval = [] { return 10s; }});
  }

  Ids seen() {
    Ids ids;
    for (const Store::Rows rows = store.query("SELECT job_id FROM seen"); rows->next();)
      ids.push_back(rows->integer(0));
    return ids;
  }

  Sqlite store{":memory:", Sqlite::Access::write, "lab"};
  std::function<void()> after_writing = [] {};
  std::string error;

 private:
  std::optional<feed::FinishedJobs> consumer_;
};

class FollowerTest : public ::testing::Test {
 protected:
  FollowerTest() {
    restart();
    follower->round();
  }

  void restart() { follower.emplace(slurm, time).add(recorder.start()); }

  bool round_after(Milliseconds delay) {
    time.advance(delay);
    return follower->round();
  }

  FakeSlurm slurm;
  FakeTime time{kStart};
  Recorder recorder;
  std::optional<feed::Follower> follower;
};

TEST_F(FollowerTest, ARunIsDeliveredOnceThroughOverlapsSweepsAndRestarts) {
  slurm.runs = {run_of(1, kStart - 100, kStart - 1), run_of(2, kStart, kStart + 5),
                run_of(3, kStart, 0)};
  round_after(10s);
  EXPECT_EQ(recorder.seen(), Ids({2}));
  slurm.runs[2].end = kStart + 15;
  for (int hour = 0; hour < 60; ++hour) {
    round_after(10s);
    round_after(1h);
    if (hour % 7 == 0) restart();
  }
  EXPECT_EQ(recorder.seen(), Ids({2, 3}));
  EXPECT_EQ(recorder.store.integer("SELECT count(*) FROM consumer_runs"), 0);
}

TEST_F(FollowerTest, NothingIsLostInAWeekWithoutSlurmdbd) {
  slurm.is_slurmdbd_up = false;
  slurm.runs = {run_of(1, kStart, kStart + 60), run_of(2, kStart, kStart + 6 * kDay)};
  round_after(7 * 24h);
  EXPECT_EQ(recorder.error, "slurmdbd cannot be reached");
  restart();
  slurm.is_slurmdbd_up = true;
  round_after(10s);
  EXPECT_EQ(recorder.seen(), Ids({1, 2}));
  EXPECT_EQ(recorder.error, "");
}

TEST_F(FollowerTest, TheWindowStaysOpenWhileTheControllerHasRecordsOrIsDown) {
  slurm.records_in_transit = 1;
  round_after(2 * 24h);
  slurm.records_in_transit = 0;
  slurm.is_controller_up = false;
  round_after(2 * 24h);
  slurm.is_controller_up = true;
  slurm.runs = {run_of(1, kStart, kStart + 60)};
  round_after(10s);
  EXPECT_EQ(recorder.seen(), Ids({1}));
}

TEST_F(FollowerTest, ALateRecordIsFoundByTheHourlySweep) {
  round_after(30min);
  slurm.runs = {run_of(1, kStart, kStart + 60)};
  round_after(10s);
  EXPECT_EQ(recorder.seen(), Ids());
  round_after(30min);
  EXPECT_EQ(recorder.seen(), Ids({1}));
}

TEST_F(FollowerTest, ARunThatEndsInThePastIsFoundByItsId) {
  slurm.runs = {run_of(1, kStart - 30 * kDay, 0), run_of(2, kStart, 0)};
  round_after(10s);
  restart();
  slurm.runs = {run_of(1, kStart - 30 * kDay, kStart - 29 * kDay)};
  round_after(10s);
  EXPECT_EQ(recorder.seen(), Ids({1}));
  EXPECT_EQ(recorder.store.integer(R"(SELECT count(*) FROM consumer_runs WHERE "end" = 0)"), 0);
}

TEST_F(FollowerTest, AnIncompleteRecordWaitsForAMinuteEvenAcrossACrash) {
  slurm.runs = {run_of(1, kStart, kStart + 1), run_of(2, kStart, kStart + 1)};
  for (JobRun& run : slurm.runs) run.partition.clear();
  round_after(5 * 24h);
  restart();
  round_after(10s);
  EXPECT_EQ(recorder.seen(), Ids());
  slurm.runs[1].partition = "normal";
  round_after(10s);
  EXPECT_EQ(recorder.seen(), Ids({2}));
  round_after(1min);
  EXPECT_EQ(recorder.seen(), Ids({2, 1}));
  round_after(10s);
  EXPECT_EQ(recorder.store.integer("SELECT followed FROM consumers"), time.now());
}

TEST_F(FollowerTest, AConsumerThatFailsKeepsNothingAndDoesNotStopAnother) {
  Recorder other;
  follower->add(other.start());
  follower->round();
  recorder.after_writing = [] { throw Error("the disk is full"); };
  slurm.runs = {run_of(1, kStart, kStart + 5)};
  round_after(3 * 24h);
  EXPECT_EQ(recorder.error, "the disk is full");
  EXPECT_EQ(recorder.seen(), Ids());
  EXPECT_EQ(other.seen(), Ids({1}));

  recorder.after_writing = [] {};
  round_after(10s);
  EXPECT_EQ(recorder.seen(), Ids({1}));
  EXPECT_EQ(other.seen(), Ids({1}));
}

TEST_F(FollowerTest, TwoConsumersCostSlurmdbdNoMoreThanOne) {
  const auto cost_of_a_round = [&] {
    round_after(10s);
    slurm.seconds_queried = slurm.connections = 0;
    round_after(10s);
    return std::pair(slurm.connections, slurm.seconds_queried);
  };
  round_after(10min);
  const auto with_one = cost_of_a_round();
  Recorder other;
  follower->add(other.start(kDay));
  EXPECT_EQ(cost_of_a_round(), with_one);
}

TEST_F(FollowerTest, ASlowConsumerThatIsFarBehindDoesNotDelayAnother) {
  Recorder slow;
  slow.after_writing = [&] { time.advance(30s); };
  follower->add(slow.start(kDay));
  slurm.runs = {run_of(1, kStart - kDay, kStart - kDay + 100),
                run_of(2, kStart - kDay, kStart - 3600), run_of(3, kStart, kStart + 5)};
  EXPECT_TRUE(round_after(10s));
  EXPECT_EQ(slow.seen(), Ids({1}));
  EXPECT_EQ(recorder.seen(), Ids({3}));
  for (int rounds = 0; follower->round(); ++rounds) ASSERT_LT(rounds, 5);
  EXPECT_EQ(slow.seen(), Ids({1, 2, 3}));
}

TEST_F(FollowerTest, AConsumerThatIsSwitchedOffInALongPassEndsThatPass) {
  struct SlowConsumer final : feed::RunConsumer {
    explicit SlowConsumer(FakeTime& its_time) : time(its_time) {}
    Milliseconds interval() const override { return 10s; }
    bool wants_runs() const override { return is_on; }
    Position begin_round(slurm::Database& /*database*/, UnixTime /*now*/) override {
      return {kStart - kDay, kStart - kDay};
    }
    void on_runs(slurm::Database& /*database*/, const std::vector<JobRun>& /*runs*/) override {
      time.advance(30s);
    }
    void on_error(const std::string& error) override { ADD_FAILURE() << error; }

    FakeTime& time;
    bool is_on = true;
  } slow(time);
  follower->add(slow);
  ASSERT_TRUE(round_after(10s));
  slow.is_on = false;
  EXPECT_FALSE(round_after(0s));
}

TEST_F(FollowerTest, AnIncompleteRecordOfALaggingConsumerDoesNotRewindAnother) {
  slurm.runs = {run_of(1, kStart, kStart + 2 * kDay)};
  round_after(6 * 24h);
  slurm.runs.push_back(run_of(2, kStart, kStart + kDay));
  slurm.runs[1].partition.clear();
  Recorder lagging;
  follower->add(lagging.start(6 * kDay));
  for (int round = 0; round < 10; ++round) round_after(10s);
  EXPECT_EQ(recorder.seen(), Ids({1}));
  EXPECT_EQ(lagging.seen(), Ids({1, 2}));
}

TEST_F(FollowerTest, AWithheldRecordIsNotLostInAPassThatTakesHours) {
  recorder.after_writing = [&] { time.advance(2h); };
  slurm.runs = {run_of(1, kStart, kStart + 1), run_of(2, kStart, kStart + kDay),
                run_of(3, kStart, kStart + 5 * kDay)};
  slurm.runs[0].partition.clear();
  time.advance(6 * 24h);
  for (int round = 0; round < 10; ++round) round_after(10s);
  EXPECT_EQ(recorder.seen(), Ids({2, 3, 1}));
}

TEST_F(FollowerTest, AConsumerThatKeepsFailingDoesNotRepeatItsSweep) {
  recorder.after_writing = [] { throw 1; };  // NOLINT(*-exception-baseclass)
  slurm.runs = {run_of(1, kStart, kStart + 2 * kDay - 5)};
  round_after(2 * 24h);
  EXPECT_EQ(recorder.error, "an exception of an unknown type");
  slurm.seconds_queried = 0;
  EXPECT_FALSE(round_after(10s));
  EXPECT_LT(slurm.seconds_queried, 2 * kDay);
}

TEST_F(FollowerTest, ANewConsumerMissesNothingIfSlurmdbdIsDownAtItsStart) {
  Recorder late;
  feed::FinishedJobs& consumer = late.start();
  consumer.start(time.now());
  follower->add(consumer);
  slurm.runs = {run_of(1, kStart, kStart + 5)};
  round_after(1h);
  EXPECT_EQ(late.seen(), Ids({1}));
}

TEST_F(FollowerTest, AConsumerThatIsNotDueCostsNoQuery) {
  slurm.seconds_queried = 0;
  time.advance(9s);
  follower->round(feed::Follower::Consumers::due);
  EXPECT_EQ(slurm.seconds_queried, 0);
  time.advance(1s);
  follower->round(feed::Follower::Consumers::due);
  EXPECT_GT(slurm.seconds_queried, 0);
}

TEST_F(FollowerTest, AClockThatIsSetBackLosesNoNewRun) {
  time.set(kStart - 10 * kDay);
  round_after(10s);
  slurm.runs = {run_of(1, time.now(), time.now() + 5)};
  round_after(10s);
  EXPECT_EQ(recorder.seen(), Ids({1}));
}

}  // namespace
}  // namespace steward::testing
