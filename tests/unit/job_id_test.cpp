#include "core/model/job_id.h"

#include <gtest/gtest.h>

namespace steward {
namespace {

std::string read(std::string_view text) {
  const auto id = JobId::parse(text);
  if (!id) return "none";
  return id->text() + (id->step.empty() ? "" : " step " + id->step);
}

TEST(JobId, ReadsSlurmsAndTorquesForms) {
  for (const char* text :
       {"123", "123.server", "123.a-1.example", "123[]", "123[].s", "123@s:15001"})
    EXPECT_EQ(read(text), "123") << text;
  for (const char* text : {"123_4", "123[4]", "123[4].server", "123_[4]"})
    EXPECT_EQ(read(text), "123_4") << text;
  EXPECT_EQ(read("123_[1-3,7%2]"), "123_[1-3,7]");
  EXPECT_EQ(read("123[0]"), "123_0");
  EXPECT_EQ(read("123+0"), "123+0");
  EXPECT_EQ(read("123_4.batch"), "123_4 step batch");
  EXPECT_EQ(read("123.0"), "123 step 0");
}

TEST(JobId, RefusesWhatCouldNameAnotherJob) {
  for (const char* text :
       {"",      "0",          "-1",         "12x",           "12_",       "12[",   "12[4",
        "12_[]", "12[,]",      "12[5-1]",    "12+",           "12.",       "12,13", "12.a,13",
        "12 13", "4294967294", "4294967308", "12_4294967297", "12[1-9:0]", "12_0x3"})
    EXPECT_EQ(read(text), "none") << text;
}

TEST(TaskSet, ItsTextReadsBackAsTheSameTasks) {
  EXPECT_EQ(TaskSet::parse("0x3E")->text(), "1-5");
  EXPECT_EQ(TaskSet({9, 1, 3, 5, 7, 7, 20, 21}).text(), "1-9:2,20-21");
  EXPECT_EQ(TaskSet({1, 3, 5, 7}).text(TaskSet::Strides::none), "1,3,5,7");
  for (unsigned mask = 0; mask < 1U << 12; ++mask) {
    std::vector<uint32_t> indices;
    for (uint32_t bit = 0; bit < 12; ++bit) {
      if ((mask >> bit & 1U) != 0) indices.push_back(bit);
    }
    ASSERT_EQ(TaskSet::parse(TaskSet(indices).text())->indices(), indices);
  }
}

}  // namespace
}  // namespace steward
