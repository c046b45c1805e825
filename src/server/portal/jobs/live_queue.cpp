#include "server/portal/jobs/live_queue.h"

#include "core/os/unix_users.h"

namespace steward::portal {
namespace {

std::shared_ptr<const JobRecord> without_paths(JobRecord job) {
  for (std::string* text : {&job.directory, &job.output_path, &job.error_path})
    std::string().swap(*text);
  return std::make_shared<JobRecord>(std::move(job));
}

}  // namespace

void LiveQueue::take(const feed::Poll::TimedQueue& queue) {
  Jobs jobs{queue.received / 1000};
  queue.for_each(slurm::JobDetail::basic, [&](JobRecord& job) {
    if (job.user.empty()) job.user = cached_user_name(job.uid);
    jobs.all.push_back(without_paths(std::move(job)));
  });
  const std::lock_guard lock(mutex_);
  std::erase_if(updates_, [&](const auto& entry) { return entry.second.time < queue.requested; });
  publish(std::move(jobs));
}

void LiveQueue::update(std::vector<JobRecord> records, int64_t time) {
  const std::string owner = records.empty() ? "" : user_name_or_number(records[0].uid);
  const std::lock_guard lock(mutex_);
  for (JobRecord& job : records) {
    job.user = owner;
    const uint32_t id = job.id;
    updates_[id] = {without_paths(std::move(job)), time};
  }
  if (const auto jobs = get()) publish(*jobs);
}

void LiveQueue::publish(Jobs jobs) {
  std::erase_if(jobs.all, [&](const auto& job) { return updates_.contains(job->id); });
  for (const auto& [id, each] : updates_) jobs.all.push_back(each.record);
  std::ranges::sort(jobs.all, std::greater(), &JobRecord::id);
  latest_.set(std::move(jobs));
}

}  // namespace steward::portal
