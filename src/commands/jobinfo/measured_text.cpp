#include "commands/jobinfo/measured_text.h"

#include <cmath>

#include "commands/jobinfo/amounts.h"

namespace steward::jobinfo {
namespace {

std::string energy_text(double joules) {
  const double watt_hours = joules / 3600;
  return watt_hours < 1000 ? fmt::format("{:.1f} Wh", watt_hours)
                           : fmt::format("{:.1f} kWh", watt_hours / 1000);
}

std::string gpu_text(const GpuUse& gpu) {
  Strings parts;
  const auto add_mean = [&](const TimedShare& share, std::string_view what) {
    if (const auto mean = share.mean())
      parts.push_back(fmt::format("{} {:.0f}%", what, *mean * 100));
  };
  add_mean(gpu.busy, "busy");
  if (parts.empty()) parts.emplace_back("use not known");
  add_mean(gpu.sm, "SMs");
  add_mean(gpu.tensor, "tensor cores");
  if (gpu.memory && gpu.memory_size)
    parts.push_back(fmt::format("memory {} of {}", short_size_text(*gpu.memory),
                                short_size_text(*gpu.memory_size)));
  return fmt::format("{} ({}{})", join(parts, ", "), gpu.model,
                     gpu.is_shared ? ", shared with other jobs" : "");
}

std::string stall_text(const Measurement& measured) {
  Strings parts;
  const double seconds = std::max(measured.seconds, 1.0) * static_cast<double>(measured.node_count);
  for (const auto& [what, stalled] : {std::pair("a CPU", measured.total.cpu_stall_seconds),
                                      std::pair("memory", measured.total.memory_stall_seconds),
                                      std::pair("disks", measured.total.io_stall_seconds)}) {
    if (stalled > seconds / 100)
      parts.push_back(fmt::format("{} {:.0f}%", what, *stalled / seconds * 100));
  }
  return parts.empty() ? "" : join(parts, ", ") + " of the time";
}

std::string busy_cpus_text(const Measurement& measured) {
  Strings parts;
  for (const Measurement::Node& node : measured.nodes) {
    if (parts.size() == Measurement::kMostListed / 2 && measured.node_count > measured.nodes.size())
      parts.emplace_back("...");
    parts.push_back(
        fmt::format("{} {:.1f}", node.name, node.cpu_seconds / std::max(measured.seconds, 1.0)));
  }
  return join(parts, ", ");
}

std::string source_text(const MeasuredRun& run, const Measurement& measured) {
  if (run.usage.is_from_agent)
    return run.end != 0 ? "steward-agent"
                        : "steward-agent, until " +
                              timestamp_text(run.start + std::llround(measured.seconds));
  if (measured.node_count < run.node_count)
    return fmt::format("Slurm, because steward-agent has reported from only {} of {} nodes",
                       measured.node_count, run.node_count);
  if (!measured.total.cpu_seconds || !measured.total.memory)
    return "Slurm, because steward-agent found no cgroups with the job's CPU time and memory";
  return "Slurm, because steward-agent has reported only a part of the run";
}

double highest_in(std::span<const Series::Point> line) {
  return line.empty() ? 0 : std::ranges::max(line, {}, &Series::Point::value).value;
}

/// A full bar is what the job reserved.
void add_graphs(const MeasuredRun& run, Report& report) {
  constexpr size_t kWidth = 40;
  Series series = *run.series;
  while (series.size() > kWidth) series.halve();
  const auto add = [&](std::string_view label, Metric metric, double top, const std::string& peak) {
    if (const auto line = series.line({metric}); !line.empty())
      report.add(label, fmt::format("{}{}  peak {}", sparkline(line, top),
                                    std::string(series.size() - line.size(), ' '), peak));
  };
  const auto peak_of = [&](Metric metric) { return highest_in(series.line({metric})); };
  const auto size_of = [&](Metric metric) {
    return short_size_text(static_cast<uint64_t>(peak_of(metric)));
  };
  add("CPUs over time", Metric::cpu, static_cast<double>(run.cpus),
      fmt::format("{:.1f}", std::max(peak_of(Metric::cpu), peak_of(Metric::cpu_peak))));
  add("Memory over time", Metric::memory,
      static_cast<double>(run.memory << 20) / std::max(static_cast<double>(run.node_count), 1.0),
      size_of(Metric::memory));
  add("GPUs over time", Metric::gpu, 100, fmt::format("{:.0f}%", peak_of(Metric::gpu_peak)));
  add("GPU mem over time", Metric::gpu_memory,
      static_cast<double>(run.measurement->all_gpus.memory_size.value_or(0)),
      size_of(Metric::gpu_memory));
}

}  // namespace

std::string sparkline(std::span<const Series::Point> line, double top) {
  constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const double full = std::max({top, highest_in(line), 1e-9});
  std::string text;
  for (const Series::Point& point : line) {
    const double share = std::max(point.value / full, 0.0);
    text += point.is_gap() ? " "
                           : kBars.at(static_cast<size_t>(std::lround(share * (kBars.size() - 1))));
  }
  return text;
}

void add_measured_gpus(const MeasuredRun& run, Report& report) {
  if (!run.measurement || run.measurement->gpus.empty()) return;
  const Measurement& measured = *run.measurement;
  report.add_share("GPU efficiency", measured.all_gpus.busy.mean(),
                   counted(measured.gpu_count, "GPU") +
                       (measured.has_all_gpus ? "" : ", measured only in part"));
  for (const auto& [node, gpu] : measured.gpus)
    report.add("GPU", fmt::format("{}:{} {}", node, gpu.id, gpu_text(gpu)));
  if (measured.gpu_count > measured.gpus.size())
    report.add("GPU", fmt::format("{} more are between the least and the most busy",
                                  measured.gpu_count - measured.gpus.size()));
  if (measured.all_gpus.joules) report.add("GPU energy", energy_text(*measured.all_gpus.joules));
}

void add_measurement(const MeasuredRun& run, const Setting& setting, Report& report) {
  if (!run.measurement) {
    if (run.start != 0 && !setting.not_measured.empty())
      report.add("Measured by", "Slurm, because " + setting.not_measured);
    return;
  }
  const Measurement& measured = *run.measurement;
  const CgroupUse& total = measured.total;
  if (total.cache > uint64_t{16} << 20)
    report.add("Page cache",
               short_size_text(*total.cache) + " at peak, which the job does not need as memory");
  if (total.oom_kills > 0U)
    report.add("Killed for memory", fmt::format("{} of its processes", *total.oom_kills),
               cli::Colour::red);
  if (total.read.value_or(0) + total.written.value_or(0) > 0)
    report.add("Local disks",
               fmt::format("{} read, {} written", short_size_text(total.read.value_or(0)),
                           short_size_text(total.written.value_or(0))));
  report.add_if_any("Waited for", stall_text(measured));
  if (measured.node_count > 1 && total.cpu_seconds)
    report.add("Busy CPUs by node", busy_cpus_text(measured));
  if (run.series && setting.has_bars) add_graphs(run, report);
  report.add("Measured by", source_text(run, measured));
}

}  // namespace steward::jobinfo
