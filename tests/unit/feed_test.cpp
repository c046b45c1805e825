#include "server/feed/feed.h"

#include <gtest/gtest.h>

#include <future>

#include "fake_slurm.h"
#include "support.h"

namespace steward::testing {
namespace {

using namespace std::chrono_literals;

TEST(Poll, AFailedRequestIsNotSentAgain) {
  FakeSlurm slurm;
  slurm.is_controller_up = false;
  feed::Poll poll(slurm, system_time());
  for (int consumer = 0; consumer < 2; ++consumer)
    EXPECT_EQ(error_of([&] { poll.queue(); }), "slurmctld cannot be reached");
  EXPECT_EQ(slurm.queue_requests, 1);
}

TEST(Feed, ConsumersThatAreDueTogetherShareOnePoll) {
  struct QueueReader final : feed::PollConsumer {
    std::atomic<int> polls = 0;
    Milliseconds on_poll(feed::Poll& poll) override {
      poll.queue();
      ++polls;
      return 1h;
    }
  };
  FakeSlurm slurm;
  QueueReader first;
  QueueReader second;
  feed::Feed feed(slurm, system_time());
  feed.add("first", first);
  feed.add("second", second);
  feed.start();
  EXPECT_TRUE(eventually([&] { return first.polls == 1 && second.polls == 1; }));
  EXPECT_EQ(slurm.queue_requests, 1);

  feed.poll_now(first, 30s);
  feed.stop();
  EXPECT_EQ(first.polls, 2);
  EXPECT_EQ(second.polls, 1);
  EXPECT_EQ(slurm.queue_requests, 2);
}

TEST(Feed, TheOtherThreadsAreIdleWhileAStopWaitsForSlurmdbd) {
  struct CountingClock final : TimeSource {
    mutable std::atomic<int> reads = 0;
    int64_t milliseconds() const override { return unix_milliseconds(); }
    Clock::time_point steady() const override {
      ++reads;
      return Clock::now();
    }
  } time;
  struct FrequentPoller final : feed::PollConsumer {
    Milliseconds on_poll(feed::Poll& /*poll*/) override { return 1ms; }
  } poller;
  struct StuckConsumer final : feed::RunConsumer {
    std::atomic<bool> is_stuck = false;
    Milliseconds interval() const override { return 1h; }
    Position begin_round(slurm::Database& /*database*/, UnixTime now) override {
      is_stuck = true;
      is_stuck.wait(true);
      return {now, now};
    }
    void on_error(const std::string& error) override { ADD_FAILURE() << error; }
  } consumer;
  FakeSlurm slurm;
  feed::Feed feed(slurm, time);
  feed.add("poller", poller);
  feed.add(consumer);
  feed.start();
  ASSERT_TRUE(eventually([&] { return consumer.is_stuck.load(); }));

  auto stopping = std::async(std::launch::async, [&] { feed.stop(); });
  int quiet_checks = 0;
  EXPECT_TRUE(eventually([&] {
    quiet_checks = time.reads.exchange(0) == 0 ? quiet_checks + 1 : 0;
    return quiet_checks == 100;
  }));
  consumer.is_stuck = false;
  consumer.is_stuck.notify_one();
  stopping.get();
}

}  // namespace
}  // namespace steward::testing
