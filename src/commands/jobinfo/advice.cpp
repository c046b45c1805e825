#include "commands/jobinfo/advice.h"

#include <fmt/core.h>

#include "commands/jobinfo/amounts.h"
#include "commands/jobinfo/explanation.h"
#include "commands/jobinfo/measured_advice.h"
#include "core/base/size.h"
#include "core/model/job_quantities.h"
#include "core/model/right_size.h"

namespace steward::jobinfo {
namespace {

using Runs = std::span<const MeasuredRun* const>;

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
  if (run.usage.is_from_agent) return true;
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
  if (!is_complete(runs, &JobUsage::steps_without_gpu) || runs[0]->measurement) return "";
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
  const Number enough =
      smaller_memory(request.mebibytes, static_cast<double>(*run.usage.memory_per_node) / 0x1p20,
                     request.parts_on_a_node);
  if (!enough) return "";
  return fmt::format("used {} of {}{}: try {}", short_size_text(*run.usage.memory_per_node),
                     short_size_text((run.memory << 20) / request.nodes),
                     request.nodes > 1 ? " on a node" : "", request.option(*enough));
}

/// Suggests no option, because accounting does not record whether the cores were requested as
/// tasks.
std::string fewer_cores(Runs runs) {
  const auto is_known = [](const MeasuredRun* run) { return run->cpus_per_core.has_value(); };
  if (!is_complete(runs, &JobUsage::steps_without_cpu) || !std::ranges::all_of(runs, is_known))
    return "";
  const auto busy_cores = [](const MeasuredRun& run) {
    return run.usage.cpu_efficiency.value_or(1) * static_cast<double>(run.cpus);
  };
  const auto busy_share = [&](const MeasuredRun& run) {
    return busy_cores(run) / static_cast<double>(std::max<uint64_t>(run.cores(), 1));
  };
  const MeasuredRun& run = with_largest(runs, busy_share);
  // A GPU job is rarely limited by its cores.
  if (!has_too_many_cores(run.cores(), busy_cores(run)) || run.gpus > 0) return "";
  return fmt::format(
      "kept {:.1f} of {} cores busy: ask for fewer, or check that the program runs in parallel",
      busy_cores(run), run.cores());
}

std::string less_time(Runs runs) {
  const MeasuredRun& run =
      with_largest(runs, [](const MeasuredRun& each) { return each.seconds_used; });
  const uint64_t allowed = run.minutes_allowed.value_or(0);
  const Number enough = shorter_minutes(allowed, run.seconds_used);
  if (!enough) return "";
  return fmt::format("ran {} of {}, and shorter jobs start sooner: try {}",
                     duration_text(run.seconds_used), limit_text(allowed),
                     time_option(run, *enough));
}

/// What `advice` says about the longest run, if it says something about each run that has started.
std::string for_all(Runs runs, std::string (*advice)(const MeasuredRun&)) {
  const auto has_none = [&](const MeasuredRun* run) {
    return run->start != 0 && advice(*run).empty();
  };
  if (std::ranges::any_of(runs, has_none)) return "";
  return advice(with_largest(runs, [](const MeasuredRun& each) { return each.seconds_used; }));
}

Strings smaller_requests(Runs runs, uint64_t seconds_between_samples, bool has_idle_parts) {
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
  if (!is_long_enough || !std::ranges::all_of(runs, &MeasuredRun::is_over)) return {};
  const bool has_samples = std::ranges::all_of(completed, [&](const MeasuredRun* run) {
    return is_well_sampled(*run, seconds_between_samples);
  });
  const std::string memory = has_samples ? less_memory(completed) : "";
  // With fewer cores the job might take longer, and would get less memory if it requests memory per
  // CPU.
  const std::string cores = has_idle_parts || (!memory.empty() && completed[0]->memory_per_cpu)
                                ? ""
                                : fewer_cores(completed);
  return {has_samples ? no_gpus(completed) : "", for_all(completed, smaller_gpu), memory,
          cores.empty() ? less_time(completed) : cores};
}

}  // namespace

Strings advice_for(Runs runs, uint64_t seconds_between_samples) {
  if (runs.size() == 1 && runs[0]->was_refused()) return {};
  const std::string tail = for_all(runs, idle_tail);
  const std::string nodes = for_all(runs, uneven_nodes);
  // More time would not help a job that was doing nothing.
  Strings lines{more_memory(runs), tail.empty() ? more_time(runs) : ""};
  const bool had_too_little = !lines[0].empty() || !lines[1].empty();
  lines.insert(lines.end(), {for_all(runs, idle_gpus), tail, nodes});
  if (!had_too_little)
    std::ranges::move(
        smaller_requests(runs, seconds_between_samples, !tail.empty() || !nodes.empty()),
        std::back_inserter(lines));
  std::erase(lines, "");
  lines.resize(std::min<size_t>(lines.size(), 2));
  return lines;
}

}  // namespace steward::jobinfo
