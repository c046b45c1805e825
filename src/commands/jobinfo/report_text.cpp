#include <fmt/core.h>

#include <array>

#include "commands/jobinfo/amounts.h"
#include "commands/jobinfo/explanation.h"
#include "commands/jobinfo/measured_text.h"
#include "commands/jobinfo/node_faults.h"
#include "slurm/api/host_list.h"

namespace steward::jobinfo {
namespace {

std::string state_text(const MeasuredRun& run) {
  Strings states{run.state};
  if (run.cancelled_by) states[0] += fmt::format(" by {}", *run.cancelled_by);
  // CANCELLED is omitted, because Slurm cancels the remaining steps whenever a job ends.
  constexpr std::array<std::string_view, 4> kFailureStates{"FAILED", "OUT_OF_MEMORY", "TIMEOUT",
                                                           "NODE_FAIL"};
  for (const StepRecord& step : run.steps) {
    if (contains(kFailureStates, step.state) && step.state != run.state &&
        !contains(states, step.state))
      states.push_back(step.state);
  }
  std::string text = join(states, ",");
  if (run.phase != JobRecord::Phase::waiting) return text;
  if (!run.reason.empty()) text += fmt::format(" ({})", run.reason);
  if (!run.dependency.empty()) text += fmt::format(" ({})", run.dependency);
  return text;
}

void add_times(const MeasuredRun& run, Report& report) {
  const auto if_any = [](int64_t seconds) {
    return seconds == 0 ? kUnknown : duration_text(seconds);
  };
  const auto cpu_seconds = static_cast<int64_t>(run.usage.cpu_seconds.value_or(0));
  const std::array<std::pair<std::string_view, std::string>, 3> times{{
      {"Reserved walltime", limit_text(run.minutes_allowed)},
      {"Used walltime", if_any(run.seconds_used)},
      {"Used CPU time", run.usage.is_from_agent ? duration_text(cpu_seconds) : if_any(cpu_seconds)},
  }};
  const auto is_clock = [](const std::string& text) { return text.find(':') != std::string::npos; };
  size_t width = 0;
  for (const auto& [label, text] : times) width = std::max(width, is_clock(text) ? text.size() : 0);
  for (const auto& [label, text] : times)
    report.add(label, fmt::format("{:>{}}", text, is_clock(text) ? width : 0));
}

std::string reading_text(const std::optional<Reading>& reading) {
  const Reading shown = reading.value_or(Reading());
  return fmt::format("{} ({})", exact_size_text(shown.amount), shown.node);
}

/// Scripts grep these, so labels, order and format are fixed.
void add_fixed_lines(const MeasuredRun& run, Report& report) {
  const JobUsage& usage = run.usage;
  report.add("Name", run.name);
  report.add("User", run.user);
  report.add("Partition", run.partition);
  report.add("Nodes", run.nodes.empty() ? "None assigned" : run.nodes);
  report.add("Cores", std::to_string(run.cores()));
  report.add("State", state_text(run), colour_of(run.state));
  report.add("Submit", timestamp_text(run.submit));
  report.add("Start", timestamp_text(run.start));
  report.add("End", timestamp_text(run.end));
  add_times(run, report);
  const double both = usage.user_seconds + usage.system_seconds;
  report.add("% User (Computation)", both > 0 ? percent_text(usage.user_seconds / both) : kUnknown);
  report.add("% System (I/O)", both > 0 ? percent_text(usage.system_seconds / both) : kUnknown);
  report.add("Mem reserved", reserved_memory_text(run));
  report.add("Max Mem used", reading_text(usage.most_memory));
  report.add("Max Disk Write", reading_text(usage.most_written));
  report.add("Max Disk Read", reading_text(usage.most_read));
}

std::string exit_text(const MeasuredRun& run) {
  if (!run.is_over() || run.start == 0 || run.was_refused()) return kUnknown;
  if (run.signal() != 0) return fmt::format("{} (signal {})", run.exit_status(), run.signal());
  if (run.wait_status == 0 && run.state != "COMPLETED") return kUnknown;
  return std::to_string(run.exit_status());
}

std::string wait_text(const MeasuredRun& run, UnixTime now) {
  const UnixTime until = run.start != 0 ? run.start : run.end;
  std::string text = duration_text(std::max<int64_t>((until == 0 ? now : until) - run.submit, 0));
  if (until == 0) return text + " so far";
  if (run.eligible <= run.submit + 1 || run.eligible > run.start) return text;
  return fmt::format("{} ({} after it became eligible to start)", text,
                     duration_text(run.start - run.eligible));
}

std::string gpu_use_text(const MeasuredRun& run) {
  constexpr size_t kMaxNamed = 8;
  const auto& known = run.usage.gpu_percent_by_node;
  if (known.empty())
    return run.why_no_gpu_data.empty() ? "no data" : "no data: " + run.why_no_gpu_data;
  const Strings nodes = slurm::expand_hosts(run.nodes);
  Strings parts;
  for (const std::string& node : nodes) {
    if (known.contains(node)) {
      parts.push_back(fmt::format("{} {}%", node, known.at(node)));
    } else if (nodes.size() <= kMaxNamed) {
      parts.push_back(node + " no data");
    }
  }
  if (parts.size() < nodes.size()) parts.emplace_back("no data for the rest");
  return join(parts, ", ");
}

void add_efficiency(const MeasuredRun& run, Report& report) {
  const JobUsage& usage = run.usage;
  report.add_share("CPU efficiency", usage.cpu_efficiency, cpus_text(run));
  report.add_share("Memory efficiency", usage.memory_efficiency,
                   fmt::format("{} ({} in all{})", short_size_text(run.memory << 20),
                               trim(exact_size_text(usage.memory.value_or(0))),
                               usage.memory_includes_cache ? ", including the page cache" : ""));
  report.add_share("Time efficiency", usage.time_efficiency, limit_text(run.minutes_allowed));
  if (run.gpus > 0) {
    report.add("GPUs", std::to_string(run.gpus));
    if (run.start != 0) report.add("GPU use at peak", gpu_use_text(run));
    if (usage.most_gpu_memory)
      report.add("GPU memory at peak", reading_text(usage.most_gpu_memory));
  }
  add_measured_gpus(run, report);
}

}  // namespace

std::vector<Report> reports_on(const JobHistory& job, const std::string& step,
                               const Setting& setting) {
  std::vector<Report> reports;
  // The latest first, for scripts that read only the top.
  for (size_t number = job.runs.size(); number > 0; --number) {
    const MeasuredRun& run = job.runs[number - 1];
    Report& report = reports.emplace_back(setting);
    add_fixed_lines(run, report);
    std::string heading = run.label() + (step.empty() ? "" : '.' + step);
    if (job.runs.size() > 1) heading += fmt::format(", run {} of {}", number, job.runs.size());
    report.add("Job", heading);
    report.add_if_any("Account", run.account);
    if (run.has_threads()) report.add("CPUs", cpus_text(run));
    report.add("Exit code", exit_text(run));
    report.add("Wait time", wait_text(run, setting.now));
    report.add_if_any("Why it waits", why_it_waits(run), cli::Colour::yellow);
    if (run.phase == JobRecord::Phase::waiting)
      report.add("Expected start",
                 run.expected_start == 0 ? "not known" : time_text(run.expected_start));
    report.add_if_any("What happened", why_it_ended(run), cli::Colour::red);
    for (const std::string& text : node_fault_texts(run))
      report.add_if_any("Node fault", text, cli::Colour::red);
    add_efficiency(run, report);
    if (step.empty()) {
      add_measurement(run, setting, report);
      if (run.start != 0) report.add_cost(run.cost);
      if (number == job.runs.size()) report.add_advice(std::array{&run});
    }
    for (const std::string& note : notes_on(run)) report.add("Note", note);
  }
  return reports;
}

std::string report_text(const JobHistory& job, const std::string& step, const Setting& setting) {
  Strings texts;
  for (const Report& report : reports_on(job, step, setting)) texts.push_back(report.text());
  return join(texts, "\n");
}

}  // namespace steward::jobinfo
