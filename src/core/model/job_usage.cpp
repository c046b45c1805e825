#include "core/model/job_usage.h"

#include <cmath>
#include <set>

#include "core/model/arithmetic.h"

namespace steward {
namespace {

void keep_larger(std::optional<Reading>& most, const std::optional<Reading>& next) {
  if (next && (!most || next->amount > most->amount)) most = next;
}

/// Estimates the highest memory use on one node, because Slurm does not record it.
uint64_t fullest_node(const StepRecord& step) {
  if (step.node_count <= 1 || !step.most_memory) return *step.memory;
  const uint64_t tasks = (step.tasks + step.node_count - 1) / step.node_count;
  return std::min(*step.memory, times(step.most_memory->amount, std::max<uint64_t>(tasks, 1)));
}

/// Adds up the memory of steps for as long as they overlap.
class MemoryTimeline {
 public:
  void add(const StepRecord& step, uint64_t bytes) {
    // A step without a start time is so new that accounting does not have it yet.
    const UnixTime start = step.start == 0 ? std::numeric_limits<UnixTime>::max() - 1 : step.start;
    changes_[start] += static_cast<int64_t>(bytes);
    if (step.end != 0) changes_[std::max(step.end, start + 1)] -= static_cast<int64_t>(bytes);
  }

  Number peak() const {
    int64_t now = 0;
    int64_t most = 0;
    for (const auto& [time, change] : changes_) most = std::max(most, now += change);
    return changes_.empty() ? Number() : most;
  }

 private:
  std::map<UnixTime, int64_t> changes_;
};

void add_memory(const JobRecord& run, JobUsage& usage) {
  MemoryTimeline whole_job;
  std::map<std::string_view, MemoryTimeline> by_node;
  for (const StepRecord& step : run.steps) {
    if (!step.memory) continue;
    whole_job.add(step, *step.memory);
    for (const std::string& host : step.hosts) by_node[host].add(step, fullest_node(step));
    usage.memory_of_largest_step = std::max(usage.memory_of_largest_step, step.memory);
    usage.memory_includes_cache = usage.memory_includes_cache || step.memory_includes_cache;
  }
  usage.memory = whole_job.peak();
  for (const auto& [host, timeline] : by_node)
    usage.memory_per_node = std::max(usage.memory_per_node, timeline.peak());
}

void find_gaps(const JobRecord& run, JobUsage& usage) {
  std::set<std::string_view> hosts;
  for (const StepRecord& step : run.steps) {
    // The extern step runs on every node, but contains only the processes that pam_slurm_adopt
    // added.
    if (step.id == "extern" && step.cpu_seconds.value_or(0) < 1) continue;
    hosts.insert(step.hosts.begin(), step.hosts.end());
    const bool is_brief = step.end == 0 ? !run.is_over() : step.end - step.start <= 1;
    // A step that ended at once, or has just started, has no sample and no significant usage.
    if (is_brief || step.id == "extern") continue;
    if (!step.cpu_seconds) usage.steps_without_cpu.push_back(step.id);
    if (!step.memory) usage.steps_without_memory.push_back(step.id);
    if (!step.most_gpu_percent) usage.steps_without_gpu.push_back(step.id);
  }
  usage.nodes_without_steps = run.node_count - std::min<uint64_t>(hosts.size(), run.node_count);
}

std::optional<double> share(std::optional<double> used, double reserved) {
  return used && reserved > 0 ? std::optional(*used / reserved) : std::nullopt;
}

}  // namespace

JobUsage JobUsage::of(const JobRecord& run) {
  JobUsage usage;
  add_memory(run, usage);
  find_gaps(run, usage);
  for (const StepRecord& step : run.steps) {
    if (step.cpu_seconds) usage.cpu_seconds = usage.cpu_seconds.value_or(0) + *step.cpu_seconds;
    usage.user_seconds += step.user_seconds;
    usage.system_seconds += step.system_seconds;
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
  if (usage.steps_without_cpu.empty())
    usage.cpu_efficiency =
        share(usage.cpu_seconds,
              static_cast<double>(run.cpu_seconds_held.value_or(run.cpus * run.seconds_used)));
  if (usage.memory && usage.steps_without_memory.empty()) {
    usage.memory_efficiency =
        share(static_cast<double>(*usage.memory), static_cast<double>(run.memory) * 0x1p20);
  }
  if (run.start != 0 && run.minutes_allowed && run.minutes_allowed != kUnlimited)
    usage.time_efficiency = share(seconds, static_cast<double>(*run.minutes_allowed) * 60);
  return usage;
}

void JobUsage::prefer(const Measurement& measured, const JobRecord& run) {
  if (measured.all_gpus.busy.mean()) gpu_percent_by_node.clear();
  for (const auto& [node, gpu] : measured.gpus) {
    if (gpu.memory && gpu.memory == measured.all_gpus.memory) most_gpu_memory = {*gpu.memory, node};
    if (!gpu.busy.mean()) continue;
    uint64_t& percent = gpu_percent_by_node[node];
    percent = std::max(percent, static_cast<uint64_t>(std::lround(gpu.peak * 100)));
  }
  // The latest report of a running job is up to a minute old.
  const auto used = static_cast<double>(run.seconds_used);
  const double seconds = run.end == 0 ? std::min(measured.seconds, used) : used;
  if (!measured.is_complete || (run.end == 0 && seconds < 1)) return;
  is_from_agent = true;
  cpu_seconds = measured.total.cpu_seconds;
  system_seconds = measured.total.system_seconds;
  user_seconds = cpu_seconds.value_or(0) - system_seconds;
  memory = memory_of_largest_step = measured.total.memory;
  memory_per_node = measured.fullest_node.amount;
  most_memory = measured.fullest_node;
  memory_includes_cache = false;
  steps_without_cpu = steps_without_memory = {};
  nodes_without_steps = 0;
  cpu_efficiency =
      share(cpu_seconds, run.cpu_seconds_held ? static_cast<double>(*run.cpu_seconds_held)
                                              : static_cast<double>(run.cpus) * seconds);
  memory_efficiency =
      share(static_cast<double>(memory.value_or(0)), static_cast<double>(run.memory) * 0x1p20);
}

}  // namespace steward
