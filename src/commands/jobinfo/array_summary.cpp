#include "commands/jobinfo/array_summary.h"

#include <array>
#include <ranges>

namespace steward::jobinfo {
namespace {

using Measure = std::optional<double> (*)(const MeasuredRun&);
using Measured = std::vector<std::pair<double, const MeasuredRun*>>;

std::optional<double> seconds_of(const MeasuredRun& run) {
  return static_cast<double>(run.seconds_used);
}
std::optional<double> cpu_efficiency_of(const MeasuredRun& run) { return run.usage.cpu_efficiency; }
std::optional<double> memory_efficiency_of(const MeasuredRun& run) {
  return run.usage.memory_efficiency;
}
std::optional<double> gpu_efficiency_of(const MeasuredRun& run) { return run.gpu_efficiency(); }
std::optional<double> memory_of(const MeasuredRun& run) {
  const bool is_known = run.usage.memory && run.usage.steps_without_memory.empty();
  return is_known ? std::optional(static_cast<double>(*run.usage.memory)) : std::nullopt;
}

/// The smallest first.
Measured measured(const std::vector<const MeasuredRun*>& runs, Measure measure) {
  Measured values;
  for (const MeasuredRun* run : runs) {
    const auto value = run->is_over() && run->start != 0 ? measure(*run) : std::nullopt;
    if (value) values.emplace_back(*value, run);
  }
  std::ranges::sort(values, {},
                    [](const auto& each) { return std::pair(each.first, each.second->id); });
  return values;
}

std::optional<ArraySummary::Spread> spread_of(const Measured& values) {
  if (values.empty()) return std::nullopt;
  const double median =
      (values[(values.size() - 1) / 2].first + values[values.size() / 2].first) / 2;
  return ArraySummary::Spread{values.front().first, median, values.back().first};
}

struct OutlierRule {
  std::string_view remark;
  Measure measure;
  bool is_high;
  double min_difference;  ///< An outlier must also be twice or half the median.
};

constexpr std::array<OutlierRule, 4> kOutlierRules{{
    {"slow", seconds_of, true, 30},
    {"quick", seconds_of, false, 30},
    {"much memory", memory_of, true, 100 << 20},
    {"idle", cpu_efficiency_of, false, 0.2},
}};

void add_outliers(const OutlierRule& rule, ArraySummary& summary) {
  Measured values = measured(summary.runs, rule.measure);
  if (values.size() < 3) return;
  const double median = spread_of(values)->median;
  if (rule.is_high) std::ranges::reverse(values);
  for (const auto& [value, run] : values | std::views::take(3)) {
    const auto [low, high] = rule.is_high ? std::pair(median, value) : std::pair(value, median);
    if (high >= 2 * low && high - low >= rule.min_difference &&
        std::ranges::find(summary.outliers, run, &ArraySummary::Outlier::run) ==
            summary.outliers.end())
      summary.outliers.push_back({run, rule.remark});
  }
}

void add_totals(const JobHistory& job, ArraySummary& summary) {
  for (const MeasuredRun& run : job.runs) {
    summary.submit = std::min(summary.submit, run.submit);
    if (run.start != 0 && (summary.start == 0 || run.start < summary.start))
      summary.start = run.start;
    summary.end = std::max(summary.end, run.end);
    if (run.usage.cpu_seconds)
      summary.cpu_seconds = summary.cpu_seconds.value_or(0) + *run.usage.cpu_seconds;
  }
  if (const auto cost = job.cost()) summary.cost = summary.cost.value_or(Money()) + *cost;
}

}  // namespace

ArraySummary ArraySummary::of(const JobHistories& jobs) {
  ArraySummary summary{.submit = jobs.at(0).latest().submit};
  std::vector<uint32_t> all;
  std::vector<uint32_t> requeued;
  std::map<std::string, std::vector<uint32_t>> by_state;
  for (const JobHistory& job : jobs) {
    const MeasuredRun& run = job.latest();
    summary.runs.push_back(&run);
    summary.memory_includes_cache |= run.usage.memory_includes_cache;
    summary.measured_by_agent += run.usage.is_from_agent ? 1 : 0;
    add_totals(job, summary);
    std::ranges::copy(run.tasks.indices(), std::back_inserter(all));
    // Slurm does not record the indices of pending tasks that were cancelled by id.
    if (run.tasks.empty()) continue;
    std::ranges::copy(run.tasks.indices(), std::back_inserter(by_state[run.state]));
    if (job.runs.size() > 1) std::ranges::copy(run.tasks.indices(), std::back_inserter(requeued));
  }
  summary.tasks = TaskSet(std::move(all));
  summary.requeued = TaskSet(std::move(requeued));
  for (auto& [state, tasks] : by_state)
    summary.by_state.emplace_back(state, TaskSet(std::move(tasks)));
  std::ranges::sort(summary.by_state, [](const auto& one, const auto& other) {
    return std::pair(other.second.size(), one.first) < std::pair(one.second.size(), other.first);
  });
  if (!std::ranges::all_of(summary.runs, &MeasuredRun::is_over)) summary.end = 0;

  summary.seconds = spread_of(measured(summary.runs, seconds_of));
  summary.memory = spread_of(measured(summary.runs, memory_of));
  summary.cpu_efficiency = spread_of(measured(summary.runs, cpu_efficiency_of));
  summary.memory_efficiency = spread_of(measured(summary.runs, memory_efficiency_of));
  summary.gpu_efficiency = spread_of(measured(summary.runs, gpu_efficiency_of));
  for (const OutlierRule& rule : kOutlierRules) add_outliers(rule, summary);
  return summary;
}

}  // namespace steward::jobinfo
