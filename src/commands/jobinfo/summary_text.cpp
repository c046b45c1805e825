#include <fmt/core.h>

#include <cmath>

#include "commands/jobinfo/amounts.h"
#include "commands/jobinfo/explanation.h"
#include "commands/jobinfo/report.h"

namespace steward::jobinfo {
namespace {

using Spread = ArraySummary::Spread;

std::string tasks_text(const TaskSet& tasks) {
  constexpr size_t kMaxLength = 200;
  const std::string text = tasks.text();
  return text.size() <= kMaxLength ? text : text.substr(0, text.rfind(',', kMaxLength)) + ",...";
}

std::string as_duration(double seconds) { return duration_text(std::llround(seconds)); }
std::string as_size(double bytes) { return short_size_text(static_cast<uint64_t>(bytes)); }
std::string as_percent(double share) { return fmt::format("{:.0f}%", share * 100); }

std::string spread_text(const std::optional<Spread>& spread, std::string (*text)(double)) {
  if (!spread) return kUnknown;
  return fmt::format("{} to {}, median {}", text(spread->least), text(spread->most),
                     text(spread->median));
}

std::string outlier_text(const ArraySummary::Outlier& outlier) {
  const MeasuredRun& run = *outlier.run;
  Strings facts{duration_text(run.seconds_used)};
  if (run.usage.memory) facts.push_back(short_size_text(*run.usage.memory));
  if (run.usage.cpu_efficiency) facts.push_back(as_percent(*run.usage.cpu_efficiency) + " CPU");
  return fmt::format("{} {}: {}, {} on {}", run.label(), outlier.remark, join(facts, ", "),
                     run.state, run.nodes);
}

void add_states(const ArraySummary& summary, Report& report) {
  for (const auto& [state, tasks] : summary.by_state) {
    if (state == "COMPLETED") continue;
    // In the format of --array, so that the user can resubmit these tasks.
    report.add("Tasks " + lowercase(state), tasks_text(tasks), colour_of(state));
  }
  if (!summary.requeued.empty()) report.add("Run more than once", tasks_text(summary.requeued));
  std::map<std::string, std::pair<const MeasuredRun*, uint64_t>> by_reason;
  for (const MeasuredRun* run : summary.runs) {
    if (run->phase == JobRecord::Phase::waiting && !run->reason.empty())
      by_reason.try_emplace(run->reason, run, 0).first->second.second += run->count();
  }
  for (const auto& [reason, tasks] : by_reason) {
    const auto [first, count] = tasks;
    report.add("Why it waits",
               (by_reason.size() > 1 ? counted(count, "task") + ": " : "") + why_it_waits(*first),
               cli::Colour::yellow);
    if (first->expected_start != 0) report.add("Expected start", time_text(first->expected_start));
  }
}

}  // namespace

Report report_on(const ArraySummary& summary, const Setting& setting) {
  const MeasuredRun& first = *summary.runs[0];
  Strings states;
  for (const auto& [state, tasks] : summary.by_state)
    states.push_back(fmt::format("{} {}", tasks.size(), state));

  Report report(setting);
  report.add("Name", first.name);
  report.add("User", first.user);
  report.add("Partition", first.partition);
  report.add("Array",
             fmt::format("{}, with {}: {}", first.array_id, counted(summary.tasks.size(), "task"),
                         tasks_text(summary.tasks)));
  report.add("Cores", std::to_string(first.cores()));
  if (first.has_threads()) report.add("CPUs", cpus_text(first));
  report.add("State", join(states, ", "));
  report.add("Submit", timestamp_text(summary.submit));
  report.add("Start", timestamp_text(summary.start));
  report.add("End", timestamp_text(summary.end));
  report.add("Reserved walltime", limit_text(first.minutes_allowed));
  report.add("Used walltime", spread_text(summary.seconds, as_duration));
  report.add("Used CPU time",
             summary.cpu_seconds ? as_duration(*summary.cpu_seconds) + " in all" : kUnknown);
  report.add("Mem reserved", reserved_memory_text(first));
  const std::string cache =
      summary.memory_includes_cache && summary.memory ? ", including the page cache" : "";
  report.add("Mem used", spread_text(summary.memory, as_size) + cache);
  report.add("CPU efficiency", spread_text(summary.cpu_efficiency, as_percent));
  report.add("Memory efficiency", spread_text(summary.memory_efficiency, as_percent) + cache);
  if (summary.gpu_efficiency)
    report.add("GPU efficiency", spread_text(summary.gpu_efficiency, as_percent));
  if (summary.measured_by_agent > 0)
    report.add("Measured by", "steward-agent, for " + counted(summary.measured_by_agent, "task"));
  add_states(summary, report);
  for (const ArraySummary::Outlier& outlier : summary.outliers)
    report.add("Outlier", outlier_text(outlier));
  if (summary.start != 0) report.add_cost(summary.cost);
  report.add_advice(summary.runs);
  return report;
}

std::string summary_text(const ArraySummary& summary, const Setting& setting) {
  return report_on(summary, setting).text();
}

}  // namespace steward::jobinfo
