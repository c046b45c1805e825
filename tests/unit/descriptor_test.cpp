#include "core/base/log.h"
#include "slurm/api/job_descriptor.h"
#include "slurm/capture/capture_format.h"
#include "slurm/capture/captured_job.h"
#include "slurm/controller/live_job.h"
#include "support.h"

namespace steward::testing {
namespace {

class Descriptor : public ::testing::Test {
 protected:
  Descriptor() { slurm_init_job_desc_msg(&job); }
  ~Descriptor() override {
    for (const Field& field : job_fields()) slurm::write_field(job, field, {});
    slurm::release(job.selinux_context);
  }

  JobSpec read() const {
    JobSpec spec;
    slurm::read_sent(job, spec);
    return spec;
  }

  job_desc_msg_t job{};
};

TEST_F(Descriptor, EachFieldSurvivesBeingCaptured) {
  for (const Field& field : job_fields()) {
    slurm::write_field(job, field, field.text != nullptr ? FieldValue("gres:x") : uint64_t{1});
    std::string packed;
    slurm::pack(job, packed);
    EXPECT_TRUE(slurm::CapturedJob::read_all(packed).at(0).spec() == read()) << field.name;
  }
}

TEST_F(Descriptor, UnsetIsUnset) { EXPECT_TRUE(read() == JobSpec()); }

TEST_F(Descriptor, EachFieldSurvivesARoundTripAndChangesNoOther) {
  for (const Field& field : job_fields()) {
    const FieldValue value = field.text != nullptr
                                 ? FieldValue(fmt::format("{}x", slurm::kGresPrefix))
                                 : FieldValue(uint64_t{1});
    JobSpec expected;
    field.set(expected, value);
    slurm::write_field(job, field, value);
    EXPECT_TRUE(read() == expected) << field.name;
    slurm::write_field(job, field, {});
  }
}

TEST_F(Descriptor, ANumberIsNeverCutToFit) {
  EXPECT_TRUE(
      has(error_of([&] { slurm::write_field(job, *find_field("min_nodes"), uint64_t{1} << 32); }),
          "too large"));
  job.time_limit = INFINITE;
  EXPECT_EQ(read().time_limit, kUnlimited);
}

TEST_F(Descriptor, AGpuThatSlurmWouldIgnoreIsNone) {
  slurm::assign(job.tres_per_node, "gpu:1");
  EXPECT_FALSE(requests(read(), "gpu"));
}

// This program is not slurmctld, so it lacks the internals as a future release might.
TEST_F(Descriptor, WithoutSlurmsInternalsAnUpdateIsRefused) {
  log::send_to([](log::Level /*level*/, const std::string& /*line*/) {});
  Request request;
  EXPECT_TRUE(has(error_of([&] { slurm::LiveJob(&job).read_job_before(request); }),
                  "does not show the job"));
}

}  // namespace
}  // namespace steward::testing
