#include "server/metrics/efficiency.h"

#include <set>

#include "core/model/job_history.h"

namespace steward::metrics {
namespace {

constexpr int64_t kSecondsPerHour = 3600;

Efficiency efficiency_of(const JobRecord& run) {
  const auto usage = JobUsage::of(run);
  const auto seconds = static_cast<double>(run.seconds_used);
  const uint64_t held = run.cpu_seconds_held.value_or(run.cpus * run.seconds_used);
  const double cpu = usage.cpu_efficiency ? static_cast<double>(held) : 0;
  const double memory =
      usage.memory_efficiency ? seconds * static_cast<double>(run.memory << 20) : 0;
  return {cpu * usage.cpu_efficiency.value_or(0), cpu, memory * usage.memory_efficiency.value_or(0),
          memory};
}

}  // namespace

std::optional<double> Efficiency::cpu() const {
  return cpu_reserved > 0 ? std::optional(cpu_used / cpu_reserved) : std::nullopt;
}

std::optional<double> Efficiency::memory() const {
  return memory_reserved > 0 ? std::optional(memory_used / memory_reserved) : std::nullopt;
}

Efficiency& Efficiency::operator+=(const Efficiency& more) {
  cpu_used += more.cpu_used;
  cpu_reserved += more.cpu_reserved;
  memory_used += more.memory_used;
  memory_reserved += more.memory_reserved;
  return *this;
}

void EfficiencyWindow::add(const std::vector<JobRun>& runs, slurm::Database& database) {
  std::vector<JobRun> started;
  std::set<std::pair<int64_t, UnixTime>> ids_and_ends;
  for (const JobRun& run : runs) {
    if (run.start == 0) continue;
    started.push_back(run);
    ids_and_ends.emplace(run.job_id, run.end);
  }
  if (started.empty()) return;
  // A run that was resized has a record for each size, and counts when the last one ends.
  for (const JobHistory& job : combine_records(database.records_with_steps(started), {})) {
    for (const JobRecord& run : job.runs) {
      if (ids_and_ends.contains({run.id, run.end}) && run.state != "RESIZING" &&
          !run.account.empty())
        by_hour_[run.end / kSecondsPerHour][run.account] += efficiency_of(run);
    }
  }
}

EfficiencyByAccount EfficiencyWindow::by_account(UnixTime now) {
  by_hour_.erase(by_hour_.begin(), by_hour_.lower_bound((now - kSeconds) / kSecondsPerHour));
  EfficiencyByAccount sums;
  for (const auto& [hour, accounts] : by_hour_) {
    for (const auto& [account, efficiency] : accounts) sums[account] += efficiency;
  }
  return sums;
}

}  // namespace steward::metrics
