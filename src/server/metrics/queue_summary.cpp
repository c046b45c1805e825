#include "server/metrics/queue_summary.h"

#include <array>

#include "core/model/wait_reason.h"

namespace steward::metrics {
namespace {

using Phase = JobRecord::Phase;

void add_to(JobCounts& sum, const JobCounts& more) {
  sum.running += more.running;
  sum.suspended += more.suspended;
  sum.completing += more.completing;
  sum.eligible += more.eligible;
  sum.on_hold += more.on_hold;
  sum.cpus += more.cpus;
  sum.gpus += more.gpus;
}

JobCounts counts_of(const JobRecord& job, UnixTime now) {
  if (job.phase == Phase::running) return {.running = 1, .cpus = job.cpus, .gpus = job.gpus};
  if (job.phase == Phase::suspended) return {.suspended = 1};
  if (job.phase == Phase::ending) return {.completing = 1};
  // For these reasons Slurm treats a job as not eligible, but sets no eligible time.
  constexpr std::array<std::string_view, 3> kIneligible{"JobArrayTaskLimit", "InvalidAccount",
                                                        "InvalidQOS"};
  const bool is_on_hold = job.is_held() || !job.dependency.empty() || job.eligible > now ||
                          contains(kIneligible, job.reason);
  return is_on_hold ? JobCounts{.on_hold = job.count()} : JobCounts{.eligible = job.count()};
}

}  // namespace

void QueueCounter::add(const JobRecord& job) {
  summary_.by_state[job.state] += job.count();
  const UnixTime eligible = std::max(job.submit, job.eligible);
  if (job.start != 0 && now_ - job.start < 3600)
    waits_[job.partition].push_back(std::max<int64_t>(job.start - eligible, 0));
  if (job.is_over()) return;

  const JobCounts counts = counts_of(job, now_);
  add_to(summary_.all, counts);
  add_to(by_uid_[job.uid], counts);
  if (!job.account.empty()) add_to(summary_.by_account[job.account], counts);
  for (const std::string_view name : split(job.partition, ",")) {
    QueueSummary::Partition& partition = summary_.by_partition[std::string(name)];
    add_to(partition.jobs, counts);
    if (counts.eligible > 0)
      partition.longest_wait = std::max(partition.longest_wait, now_ - eligible);
  }
  if (job.phase != Phase::waiting) return;
  summary_.by_reason[cause_of_wait(job)] += job.count();
  if (!job.dependency.empty()) summary_.dependent += job.count();
}

QueueSummary QueueCounter::finish(const std::string& (*name_of)(uint32_t uid)) && {
  for (const auto& [uid, counts] : by_uid_) {
    add_to(summary_.by_user[name_of(uid)], counts);
    summary_.users_running += counts.running > 0 ? 1 : 0;
    summary_.users_suspended += counts.suspended > 0 ? 1 : 0;
    summary_.users_eligible += counts.eligible > 0 ? 1 : 0;
    summary_.users_on_hold += counts.on_hold > 0 ? 1 : 0;
  }
  for (auto& [partition, waits] : waits_) {
    std::ranges::sort(waits);
    summary_.by_partition[partition].typical_wait = waits[waits.size() / 2];
  }
  return std::move(summary_);
}

}  // namespace steward::metrics
