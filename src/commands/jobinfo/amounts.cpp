#include "commands/jobinfo/amounts.h"

#include <fmt/core.h>

#include "core/base/size.h"

namespace steward::jobinfo {

std::string duration_text(int64_t seconds) {
  const std::string clock =
      fmt::format("{:02}:{:02}:{:02}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
  return seconds < 86400 ? clock : fmt::format("{}-{}", seconds / 86400, clock);
}

std::string limit_text(Number minutes) {
  if (!minutes) return "Partition_Limit";
  return minutes == kUnlimited ? "UNLIMITED" : duration_text(static_cast<int64_t>(*minutes) * 60);
}

std::string timestamp_text(UnixTime time) { return time == 0 ? kUnknown : time_text(time); }

std::string exact_size_text(uint64_t bytes) {
  const auto [amount, unit] = scale_size(bytes);
  return fmt::format("{:.2f}{}", amount, unit == 'B' ? ' ' : unit);
}

std::string short_size_text(uint64_t bytes) {
  const auto [amount, unit] = scale_size(bytes);
  std::string text = fmt::format("{:.{}f}", amount, amount < 100 ? 1 : 0);
  if (text.ends_with(".0")) text.resize(text.size() - 2);
  return unit == 'B' ? text : text + unit;
}

std::string reserved_memory_text(const MeasuredRun& run) {
  if (run.memory_per_node) return mebibytes_text(*run.memory_per_node) + "/node";
  if (run.memory_per_cpu)
    return mebibytes_text(*run.memory_per_cpu * run.cpus_per_core.value_or(1)) + "/core";
  return run.memory == 0 ? kUnknown : mebibytes_text(run.memory);
}

std::string cpus_text(const MeasuredRun& run) {
  if (!run.cpus_per_core) return counted(run.cpus, "CPU");
  const std::string cores = counted(run.cores(), "core");
  return run.has_threads() ? fmt::format("{} on {}", counted(run.cpus, "thread"), cores) : cores;
}

std::string cost_text(Money cost) {
  const std::string text = cost.text(2);
  return cost.units != 0 && text == "0.00" ? cost.text() : text;
}

std::string percent_text(std::optional<double> share) {
  return share ? fmt::format("{:5.2f}%", *share * 100) : kUnknown;
}

}  // namespace steward::jobinfo
