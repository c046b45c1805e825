#include "jobinfo/usage.h"

#include "model/arithmetic.h"

namespace steward::jobinfo {
namespace {

void keep_larger(std::optional<Reading>& most, const std::optional<Reading>& next) {
  if (next && (!most || next->amount > most->amount)) most = next;
}

/// Slurm keeps no figures by node.
uint64_t fullest_node(const StepRecord& step) {
  if (step.node_count <= 1 || !step.most_memory) return *step.memory;
  const uint64_t tasks = (step.tasks + step.node_count - 1) / step.node_count;
  return std::min(*step.memory, times(step.most_memory->amount, std::max<uint64_t>(tasks, 1)));
}

Number memory_per_node(const std::vector<StepRecord>& steps) {
  std::map<UnixTime, int64_t> changes;
  for (const StepRecord& step : steps) {
    if (!step.memory) continue;
    const auto bytes = static_cast<int64_t>(fullest_node(step));
    changes[step.start] += bytes;
    if (step.end != 0) changes[std::max(step.end, step.start + 1)] -= bytes;
  }
  int64_t now = 0;
  int64_t most = 0;
  for (const auto& [time, change] : changes) most = std::max(most, now += change);
  return changes.empty() ? Number() : most;
}

std::optional<double> share(std::optional<double> used, double reserved) {
  return used && reserved > 0 ? std::optional(*used / reserved) : std::nullopt;
}

}  // namespace

Usage Usage::of(const JobRecord& run) {
  Usage usage;
  usage.memory_per_node = jobinfo::memory_per_node(run.steps);
  for (const StepRecord& step : run.steps) {
    if (step.cpu_seconds) usage.cpu_seconds = usage.cpu_seconds.value_or(0) + *step.cpu_seconds;
    usage.user_seconds += step.user_seconds;
    usage.system_seconds += step.system_seconds;
    usage.memory = std::max(usage.memory, step.memory);
    usage.most_tasks = std::max(usage.most_tasks, step.tasks);
    keep_larger(usage.most_memory, step.most_memory);
    keep_larger(usage.most_read, step.most_read);
    keep_larger(usage.most_written, step.most_written);
    keep_larger(usage.most_gpu_memory, step.most_gpu_memory);
    for (const auto& reading : {step.most_gpu_percent, step.least_gpu_percent}) {
      if (!reading) continue;
      uint64_t& percent = usage.gpu_percent_by_node[reading->node];
      percent = std::max(percent, reading->amount);
    }
  }
  const auto seconds = static_cast<double>(run.seconds_used);
  usage.cpu_efficiency =
      share(usage.cpu_seconds,
            static_cast<double>(run.cpu_seconds_held.value_or(run.cpus * run.seconds_used)));
  if (usage.memory) {
    usage.memory_efficiency =
        share(static_cast<double>(*usage.memory), static_cast<double>(run.memory) * 0x1p20);
  }
  if (run.start != 0 && run.minutes_allowed && run.minutes_allowed != kUnlimited)
    usage.time_efficiency = share(seconds, static_cast<double>(*run.minutes_allowed) * 60);
  return usage;
}

}  // namespace steward::jobinfo
