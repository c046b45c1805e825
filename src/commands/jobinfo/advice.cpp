#include "commands/jobinfo/advice.h"

#include <fmt/core.h>

#include <cmath>

#include "commands/jobinfo/amounts.h"
#include "commands/jobinfo/explanation.h"
#include "core/base/size.h"
#include "core/model/job_quantities.h"

namespace steward::jobinfo {
namespace {

using Runs = std::span<const MeasuredRun* const>;

uint64_t rounded_up(double amount, uint64_t unit) {
  return std::max<uint64_t>(static_cast<uint64_t>(std::ceil(amount / static_cast<double>(unit))),
                            1) *
         unit;
}

template <class Measure>
const MeasuredRun& with_largest(Runs runs, const Measure& measure) {
  return **std::ranges::max_element(runs, {},
                                    [&](const MeasuredRun* run) { return measure(*run); });
}

/// A job's memory request, per CPU or per node as the job specified it.
struct MemoryRequest {
  const MeasuredRun& run;
  uint64_t nodes = std::max<uint64_t>(run.node_count, 1);
  uint64_t mebibytes =
      run.memory_per_cpu.value_or(run.memory_per_node.value_or(run.memory / nodes));
  double parts_on_a_node =
      run.memory_per_cpu ? static_cast<double>(std::max<uint64_t>(run.cpus / nodes, 1)) : 1;

  std::string option(uint64_t amount) const {
    if (run.is_from_qsub)
      return fmt::format("-l {}mem={}b", run.memory_per_cpu ? "p" : "",
                         lowercase(mebibytes_text(amount)));
    return fmt::format("--mem{}={}", run.memory_per_cpu ? "-per-cpu" : "", mebibytes_text(amount));
  }
};

std::string time_option(const MeasuredRun& run, uint64_t minutes) {
  return run.is_from_qsub ? fmt::format("-l walltime={}:{:02}:00", minutes / 60, minutes % 60)
                          : "--time=" + format_minutes(minutes);
}

std::string more_memory(Runs runs) {
  const auto out_of_memory =
      std::ranges::find_if(runs, [](const MeasuredRun* run) { return ran_out_of_memory(*run); });
  if (out_of_memory == runs.end()) return "";
  const MemoryRequest request{**out_of_memory};
  if (request.mebibytes == 0) return "";
  return fmt::format("{} was too little: if the nodes have it, try {}",
                     reserved_memory_text(**out_of_memory), request.option(request.mebibytes * 2));
}

std::string more_time(Runs runs) {
  const auto timed_out = std::ranges::find(runs, "TIMEOUT", &MeasuredRun::state);
  const uint64_t minutes = timed_out == runs.end() ? 0 : (*timed_out)->minutes_allowed.value_or(0);
  if (minutes == 0 || minutes == kUnlimited) return "";
  return fmt::format("{} was too short: if the partition allows, try {}", limit_text(minutes),
                     time_option(**timed_out, minutes * 2));
}

/// Memory and GPU use are known only at Slurm's samples, which short steps mostly miss.
bool is_well_sampled(const MeasuredRun& run, uint64_t seconds_between_samples) {
  const auto long_enough = static_cast<int64_t>(2 * seconds_between_samples);
  int64_t seconds_in_short_steps = 0;
  for (const StepRecord& step : run.steps) {
    if (const int64_t seconds = step.end - step.start; seconds > 1 && seconds < long_enough)
      seconds_in_short_steps += seconds;
  }
  // A short task of an array does not prevent advice for the other tasks.
  return seconds_between_samples != 0 &&
         (run.seconds_used < long_enough || seconds_in_short_steps * 10 <= run.seconds_used);
}

/// Whether a figure covers every step and every node of all these runs.
bool is_complete(Runs runs, Strings JobUsage::* steps_without_it) {
  return std::ranges::all_of(runs, [&](const MeasuredRun* run) {
    return (run->usage.*steps_without_it).empty() && run->usage.nodes_without_steps == 0;
  });
}

std::string no_gpus(Runs runs) {
  if (!is_complete(runs, &JobUsage::steps_without_gpu)) return "";
  const bool is_idle = std::ranges::all_of(runs, [](const MeasuredRun* run) {
    const auto& percents = run->usage.gpu_percent_by_node;
    return run->gpus > 0 && run->why_no_gpu_data.empty() && percents.size() == run->node_count &&
           std::ranges::all_of(percents, [](const auto& node) { return node.second == 0; });
  });
  return is_idle ? "Slurm saw no work on the job's GPUs: check that the program uses them" : "";
}

std::string less_memory(Runs runs) {
  const MeasuredRun& run =
      with_largest(runs, [](const MeasuredRun& each) { return each.usage.memory_per_node; });
  if (!is_complete(runs, &JobUsage::steps_without_memory) || run.usage.memory_includes_cache ||
      run.usage.memory_per_node.value_or(0) == 0)
    return "";
  const MemoryRequest request{run};
  const double needed =
      static_cast<double>(*run.usage.memory_per_node) / 0x1p20 / request.parts_on_a_node * 1.25;
  const uint64_t enough = rounded_up(needed, needed > 900 ? 1024 : 100);
  const double saved = static_cast<double>(request.mebibytes) - static_cast<double>(enough);
  if (enough * 2 > request.mebibytes || saved * request.parts_on_a_node < 1024) return "";
  return fmt::format("used {} of {}{}: try {}", short_size_text(*run.usage.memory_per_node),
                     short_size_text((run.memory << 20) / request.nodes),
                     request.nodes > 1 ? " on a node" : "", request.option(enough));
}

/// Suggests no option, because accounting does not record whether the cores were requested as
/// tasks.
std::string fewer_cores(Runs runs) {
  const auto is_known = [](const MeasuredRun* run) { return run->cpus_per_core.has_value(); };
  if (!is_complete(runs, &JobUsage::steps_without_cpu) || !std::ranges::all_of(runs, is_known))
    return "";
  // One busy thread keeps its core busy.
  const auto busy_cores = [](const MeasuredRun& run) {
    return run.usage.cpu_efficiency.value_or(1) * static_cast<double>(run.cpus);
  };
  const auto busy_share = [&](const MeasuredRun& run) {
    return busy_cores(run) / static_cast<double>(std::max<uint64_t>(run.cores(), 1));
  };
  const MeasuredRun& run = with_largest(runs, busy_share);
  // A GPU job is rarely limited by its cores.
  if (busy_share(run) > 0.4 || run.cores() <= 2 || run.gpus > 0) return "";
  return fmt::format(
      "kept {:.1f} of {} cores busy: ask for fewer, or check that the program runs in parallel",
      busy_cores(run), run.cores());
}

std::string less_time(Runs runs) {
  const MeasuredRun& run =
      with_largest(runs, [](const MeasuredRun& each) { return each.seconds_used; });
  const double needed = static_cast<double>(run.seconds_used) / 60 * 1.5;
  const uint64_t enough = rounded_up(needed, needed > 60 ? 60 : 10);
  const uint64_t allowed = run.minutes_allowed.value_or(0);
  if (enough * 2 > allowed || allowed - enough < 60) return "";
  return fmt::format("ran {} of {}, and shorter jobs start sooner: try {}",
                     duration_text(run.seconds_used), limit_text(allowed),
                     time_option(run, enough));
}

}  // namespace

Strings advice_for(Runs runs, uint64_t seconds_between_samples) {
  if (runs.size() == 1 && runs[0]->was_refused()) return {};
  Strings lines{more_memory(runs), more_time(runs)};
  std::erase(lines, "");
  // The usage of a failed run does not show what the job needs.
  std::vector<const MeasuredRun*> completed;
  std::ranges::copy_if(runs, std::back_inserter(completed), [](const MeasuredRun* run) {
    return run->state == "COMPLETED" && !run->cpu_seconds_held && why_it_ended(*run).empty();
  });
  constexpr uint64_t kDefaultInterval = 30;
  const uint64_t interval =
      seconds_between_samples == 0 ? kDefaultInterval : seconds_between_samples;
  const bool is_long_enough = std::ranges::any_of(completed, [&](const MeasuredRun* run) {
    return std::cmp_greater_equal(run->seconds_used, 2 * interval);
  });
  if (!lines.empty() || !is_long_enough || !std::ranges::all_of(runs, &MeasuredRun::is_over))
    return lines;
  const bool has_samples = std::ranges::all_of(completed, [&](const MeasuredRun* run) {
    return is_well_sampled(*run, seconds_between_samples);
  });
  const std::string memory = has_samples ? less_memory(completed) : "";
  // With fewer cores the job might take longer, and would get less memory if it requests memory per
  // CPU.
  const std::string cores =
      !memory.empty() && completed[0]->memory_per_cpu ? "" : fewer_cores(completed);
  lines = {has_samples ? no_gpus(completed) : "", memory,
           cores.empty() ? less_time(completed) : cores};
  std::erase(lines, "");
  lines.resize(std::min<size_t>(lines.size(), 2));
  return lines;
}

}  // namespace steward::jobinfo
