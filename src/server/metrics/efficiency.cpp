#include "server/metrics/efficiency.h"

#include "core/base/error.h"
#include "core/model/job_history.h"
#include "slurm/client/current_run.h"
#include "slurm/client/database.h"
#include "slurm/client/history.h"

namespace steward::metrics {
namespace {

constexpr int64_t kHour = 3600;
constexpr int64_t kDay = 24 * kHour;
/// The controller hands its records over every few seconds.
constexpr int64_t kSecondsInTransit = 10;
/// A job whose epilog is slow is recorded long after the end that it is given.
constexpr int64_t kSecondsReadAgain = 600;

bool has_controller_sent_all() {
  try {
    return slurm::records_in_transit() == 0;
  } catch (const Error&) {
    return false;
  }
}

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

void EfficiencyWindow::fetch_hour(UnixTime first, UnixTime last, slurm::Database& database,
                                  slurm::History& history) {
  // A question by time would leave out the steps that ended earlier.
  std::vector<slurm::History::Wanted> ids;
  std::set<RunKey> new_runs;
  for (const JobRun& run : database.ended_between(first, last)) {
    const RunKey key(run.end, static_cast<uint32_t>(run.job_id));
    if (run.start == 0 || counted_since_then_.contains(key)) continue;
    new_runs.insert(key);
    ids.push_back({key.second});
    if (run.job_id == run.array_job_id) ids.back().task = static_cast<uint32_t>(run.array_task_id);
  }
  std::vector<JobRecord> records;
  history.for_each_run(std::move(ids), [&](JobRecord& run) { records.push_back(std::move(run)); });
  // A run that was resized has a record for each size.
  for (const JobHistory& job : combine_records(std::move(records), {})) {
    for (const JobRecord& run : job.runs) {
      if (new_runs.contains({run.end, run.id}) && !run.account.empty())
        by_hour_[first / kHour][run.account] += efficiency_of(run);
    }
  }
  counted_since_then_.merge(new_runs);
}

EfficiencyByAccount EfficiencyWindow::catch_up(UnixTime now) {
  slurm::Database database;
  slurm::History history;
  const UnixTime arrived_until = has_controller_sent_all() ? now - kSecondsReadAgain : 0;
  complete_until_ = std::max(complete_until_, now - kDay);
  for (UnixTime first = complete_until_ + 1; first <= now - kSecondsInTransit;) {
    const UnixTime last = std::min(now - kSecondsInTransit, (first / kHour + 1) * kHour - 1);
    fetch_hour(first, last, database, history);
    complete_until_ = std::max(complete_until_, std::min(last, arrived_until));
    counted_since_then_.erase(counted_since_then_.begin(),
                              counted_since_then_.lower_bound({complete_until_ + 1, 0}));
    first = last + 1;
  }
  by_hour_.erase(by_hour_.begin(), by_hour_.lower_bound((now - kDay) / kHour));

  EfficiencyByAccount sums;
  for (const auto& [hour, accounts] : by_hour_) {
    for (const auto& [account, efficiency] : accounts) sums[account] += efficiency;
  }
  return sums;
}

}  // namespace steward::metrics
