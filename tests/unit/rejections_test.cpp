#include <filesystem>
#include <fstream>
#include <future>

#include "fake_time.h"
#include "policy/engine/record.h"
#include "server/decisions/rejection_index.h"
#include "test_storage.h"

namespace steward::testing {
namespace {

class Rejections : public OnBothDatabases {
 protected:
  Rejections() { index.set_log(log); }

  std::string line(uint32_t owner, const std::string& name, bool is_rejected = true) {
    time.advance(Milliseconds(1));
    policy::Record record{.request = {.spec = {.name = name}, .owner = owner},
                          .context = {.time = time.milliseconds()}};
    if (is_rejected)
      record.decision = {.answer = policy::Answer::reject, .rule = "deny", .reason = "No."};
    std::string text;
    write_record(record, text);
    return text;
  }

  void append(const std::string& text) const { std::ofstream(log, std::ios::app) << text; }

  std::string names(uint32_t uid = 1) {
    Strings found;
    for (const auto& each : index.find({uid, 1000}).rejections)
      found.push_back(each.request.substr(each.request.find('=') + 1));
    return join(found, " ");
  }

  std::string log = directory / "decisions.jsonl";
  FakeTime time{1'800'000'000};
  decisions::RejectionIndex index{storage, time};
};
RUN_ON_BOTH_DATABASES(Rejections);

TEST_P(Rejections, AreOnlyTheUsersOwnAndOnlyRealOnes) {
  append(line(1, "a"));
  append(line(2, "b"));
  append(line(1, R"("decision":{"answer":"reject")", false));
  append(line(1, "damaged").substr(20));
  const std::string last = line(1, "\x1b[2J");
  append(last.substr(0, 50));
  EXPECT_EQ(names(), "a");
  append(last.substr(50));
  EXPECT_EQ(names(), R"(a '\x1b[2J')");
  EXPECT_EQ(names(2), "b");
}

TEST_P(Rejections, SurviveEveryKindOfRotation) {
  append(line(1, "a"));
  EXPECT_EQ(names(), "a");
  append(line(1, "renamed"));
  std::filesystem::rename(log, log + ".1");
  append(line(1, "b"));
  EXPECT_EQ(names(), "a renamed b");
  append(line(1, "copied"));
  std::filesystem::copy(log, log + "-20270115");
  write_file(log, line(1, "c"));
  EXPECT_EQ(names(), "a renamed b copied c");
  append(line(1, "compressed"));
  std::filesystem::remove(log);
  EXPECT_EQ(names(), "a renamed b copied c compressed");
}

TEST_P(Rejections, AreFoundAllOverALargeLogAndKeptOverARestart) {
  Strings expected;
  std::string text;
  for (int i = 0; i < 30'000; ++i) {
    const bool is_rejected = i % 600 == 0;
    if (is_rejected) expected.push_back(std::to_string(i));
    text += line(1, std::to_string(i), is_rejected);
  }
  ASSERT_GT(text.size(), 4U << 20);
  append(text);
  EXPECT_EQ(names(), join(expected, " "));

  write_file(log, "");
  decisions::RejectionIndex restarted(storage, time);
  restarted.set_log(log);
  EXPECT_EQ(restarted.find({1, 100}).rejections.size(), expected.size());
}

TEST_P(Rejections, AreReadByALeaderAndAStandbyAtOnce) {
  std::string text;
  for (int i = 0; i < 20'000; ++i) text += line(1 + i % 50, "old", i % 20 == 0);
  append(text);
  const std::string last = line(99, "new");
  const auto read_all = [&](Storage& its_storage) {
    decisions::RejectionIndex reader(its_storage, system_time());
    reader.set_log(log);
    return error_of([&] {
      while (!reader.read_log(Milliseconds(5))) append(last);
    });
  };
  // With SQLite, each has its own file.
  Storage standby{directory / "standby", database, "lab"};
  auto standbys_error = std::async(std::launch::async, read_all, std::ref(standby));
  EXPECT_EQ(read_all(storage), "");
  EXPECT_EQ(standbys_error.get(), "");
}

TEST_P(Rejections, AreLimitedInNumberAndAge) {
  for (int i = 0; i < 150; ++i) append(line(1, std::to_string(i)));
  EXPECT_TRUE(names().starts_with("50 51 "));
  EXPECT_EQ(index.find({1, 1}).rejections.at(0).request, "batch job: --job-name=149");
  time.advance(std::chrono::days(31));
  EXPECT_EQ(names(), "");
}

TEST_P(Rejections, NeedALog) {
  EXPECT_TRUE(has(error_of([&] { names(); }), "finds no decision log at " + log));
  index.set_log("");
  EXPECT_TRUE(has(error_of([&] { names(); }), "'policy.log'"));
}

}  // namespace
}  // namespace steward::testing
