#include "metrics/efficiency.h"

#include "jobinfo/usage.h"
#include "slurm/database.h"
#include "slurm/history.h"

namespace steward::metrics {
namespace {

constexpr int64_t kHour = 3600;
constexpr int64_t kDay = 24 * kHour;
/// The controller hands its records over every few seconds.
constexpr int64_t kSecondsInTransit = 10;

Efficiency efficiency_of(const JobRecord& run) {
  const auto usage = jobinfo::Usage::of(run);
  const auto seconds = static_cast<double>(run.seconds_used);
  const double cpu = usage.cpu_efficiency ? seconds * static_cast<double>(run.cpus) : 0;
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

EfficiencyByAccount EfficiencyWindow::catch_up(UnixTime now) {
  slurm::Database database;
  slurm::History history;
  fetched_until_ = std::max(fetched_until_, now - kDay);
  while (fetched_until_ < now - kSecondsInTransit) {
    const UnixTime first = fetched_until_ + 1;
    const UnixTime last = std::min(now - kSecondsInTransit, (first / kHour + 1) * kHour - 1);
    // A question by time would leave out the steps that ended earlier.
    std::vector<slurm::History::Wanted> ids;
    for (const JobRun& run : database.ended_between(first, last)) {
      if (run.start == 0) continue;
      ids.push_back({static_cast<uint32_t>(run.job_id)});
      if (run.job_id == run.array_job_id)
        ids.back().task = static_cast<uint32_t>(run.array_task_id);
    }
    EfficiencyByAccount hour = by_hour_[first / kHour];
    history.for_each_run(std::move(ids), [&](const JobRecord& run) {
      if (run.end >= first && run.end <= last && !run.account.empty())
        hour[run.account] += efficiency_of(run);
    });
    by_hour_[first / kHour] = std::move(hour);
    fetched_until_ = last;
  }
  by_hour_.erase(by_hour_.begin(), by_hour_.lower_bound((now - kDay) / kHour));

  EfficiencyByAccount sums;
  for (const auto& [hour, accounts] : by_hour_) {
    for (const auto& [account, efficiency] : accounts) sums[account] += efficiency;
  }
  return sums;
}

}  // namespace steward::metrics
