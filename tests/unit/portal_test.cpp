#include <gtest/gtest.h>

#include <future>

#include "fake_slurm.h"
#include "fake_time.h"
#include "server/portal/jobs/live_queue.h"
#include "server/portal/jobs/past_jobs.h"
#include "server/portal/portal_store.h"
#include "server/portal/request_limit.h"
#include "server/portal/sessions.h"
#include "test_storage.h"

namespace steward::portal {
namespace {

class PortalTest : public testing::OnBothDatabases {
 protected:
  /// The ids on all pages, if each request has no time for a second batch.
  std::vector<uint32_t> search_all(JobSearch search, size_t limit) {
    std::vector<uint32_t> ids;
    HistoryQuery query{.limit = limit, .time_allowed = {}};
    for (std::optional next = query.before; next;) {
      query.before = *next;
      const HistoryPage page = search_past_jobs(*store.reader(), search, query);
      for (const JobRecord& run : page.runs) ids.push_back(run.id);
      next = page.next;
    }
    return ids;
  }

  testing::FakeTime time{1'800'000'000};
  PortalStore store{storage};
  Sessions sessions{store, time};
};
RUN_ON_BOTH_DATABASES(PortalTest);

TEST_P(PortalTest, ALinkLastsAMinuteAndASessionTwelveHours) {
  const std::string early = sessions.make_link(7);
  const std::string late = sessions.make_link(7);
  const std::string token = sessions.begin(7);
  EXPECT_FALSE(sessions.user_of(early) || sessions.use_link(token));
  time.advance(std::chrono::seconds(59));
  EXPECT_EQ(sessions.use_link(early), 7U);
  time.advance(std::chrono::seconds(1));
  EXPECT_FALSE(sessions.use_link(late));
  EXPECT_EQ(Sessions(store, time).user_of(token), 7U);
  time.advance(std::chrono::hours(12));
  EXPECT_FALSE(sessions.user_of(token));
}

TEST_P(PortalTest, OneUsersSessionsReplaceOnlyTheirOwn) {
  const std::string other = sessions.begin(8);
  const std::string first = sessions.begin(7);
  time.advance(std::chrono::seconds(1));
  for (size_t count = 0; count < Sessions::kMostForAUser; ++count) sessions.begin(7);
  EXPECT_FALSE(Sessions(store, time).user_of(first));
  EXPECT_TRUE(sessions.user_of(other));
}

TEST_P(PortalTest, PagesOfSeveralIndexesHaveEachVisibleRunOnceAndInOrder) {
  std::vector<JobRun> runs;
  std::vector<uint32_t> expected;
  for (uint32_t id = 200; id > 0; --id) {
    runs.push_back({.job_id = id,
                    .end = 1000 + id / 7,
                    .uid = id % 3,
                    .account = fmt::format("a{}", id % 5),
                    .name = id % 2 == 0 ? "Even" : "odd"});
    if (id % 2 == 0 && (id % 3 == 1 || id % 5 < 2)) expected.push_back(id);
  }
  for (int round = 0; round < 2; ++round)
    store.write([&](Store& tables) { store_past_jobs(tables, runs); });
  const JobSearch search{.visibility = {.own_uid = 1, .coordinated = {"a0", "a1"}}, .name = "eve"};
  for (const size_t limit : {1, 7, 500}) EXPECT_EQ(search_all(search, limit), expected);
  EXPECT_TRUE(search_all({.visibility = {.own_uid = 1}, .uid = 2}, 50).empty());
}

TEST(LiveQueue, APollThatBeganBeforeAnActionDoesNotUndoIt) {
  LiveQueue queue;
  const auto poll = [&](int64_t requested) {
    const auto visit_all = [](slurm::JobDetail /*detail*/, const slurm::JobVisitor& visit) {
      JobRecord job{.id = 1, .state = "PENDING"};
      visit(job);
    };
    queue.take({requested, visit_all, requested});
    return queue.get()->all.at(0)->state;
  };
  queue.update({{.id = 1, .state = "CANCELLED"}}, 2000);
  EXPECT_EQ(poll(1000), "CANCELLED");
  EXPECT_EQ(poll(3000), "PENDING");
}

TEST(RequestLimit, OneUserDoesNotKeepAnotherWaiting) {
  RequestLimit limit;
  std::vector<std::shared_ptr<void>> turns(RequestLimit::kMostAtWorkForAUser);
  for (auto& turn : turns) turn = limit.enter(7);
  auto next = std::async(std::launch::async, [&] { return limit.enter(7); });
  EXPECT_NE(limit.enter(8), nullptr);
  EXPECT_EQ(next.wait_for(Milliseconds(20)), std::future_status::timeout);
  turns.pop_back();
  EXPECT_NE(next.get(), nullptr);
}

}  // namespace
}  // namespace steward::portal
