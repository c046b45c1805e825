// A whole consumer of finished jobs. Copy this file to src/server/long_jobs/, and build.
//
//   long_jobs:
//     over: 48h
//
// With that section in steward.yaml, stewardd reports each run that took longer, exactly once, to
// the `end_routing_key` of `billing.publish`, which must be set too.
#include "core/base/json.h"
#include "core/config/section.h"
#include "server/feed/finished_jobs.h"
#include "server/notify/outbox.h"

namespace steward::long_jobs {
namespace {

feed::FinishedJobHandler create(ConfigFiles& files);

const Section kSection("long_jobs", {"over"}, [](ConfigFiles& files) { create(files); });
const feed::Registration kConsumer("long-jobs", create);

notify::Message message_about(const JobRun& run) {
  const Json body{{"job_id", run.job_id}, {"seconds", run.billed_seconds()}};
  return {fmt::format("{}-{}-{}-long", run.cluster, run.job_id, run.submit), "job.long",
          body.dump()};
}

feed::FinishedJobHandler create(ConfigFiles& files) {
  if (!kSection.is_in(files)) return {};
  const Milliseconds limit = kSection.read(files)["over"].duration_or(std::chrono::hours(24));
  return [limit](const std::vector<JobRun>& runs, Store& store, slurm::Database& /*database*/) {
    for (const JobRun& run : runs) {
      if (std::chrono::seconds(run.billed_seconds()) > limit)
        notify::enqueue(store, notify::kJobEnds, message_about(run));
    }
  };
}

}  // namespace
}  // namespace steward::long_jobs
