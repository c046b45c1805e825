#include "jobinfo/advice.h"

#include <fmt/core.h>

#include <cmath>

#include "jobinfo/amounts.h"
#include "jobinfo/plain_words.h"
#include "model/job_quantities.h"

namespace steward::jobinfo {
namespace {

using Runs = std::span<const Run* const>;

uint64_t rounded_up(double amount, uint64_t unit) {
  return std::max<uint64_t>(static_cast<uint64_t>(std::ceil(amount / static_cast<double>(unit))),
                            1) *
         unit;
}

template <class Measure>
const Run& with_most(Runs runs, const Measure& measure) {
  return **std::ranges::max_element(runs, {}, [&](const Run* run) { return measure(*run); });
}

/// In the terms in which the job asked.
struct MemoryRequest {
  const Run& run;
  uint64_t nodes = std::max<uint64_t>(run.node_count, 1);
  uint64_t mebibytes =
      run.memory_per_cpu.value_or(run.memory_per_node.value_or(run.memory / nodes));
  double parts_on_a_node =
      run.memory_per_cpu ? static_cast<double>(std::max<uint64_t>(run.cpus / nodes, 1)) : 1;

  std::string option(uint64_t amount) const {
    if (run.is_from_qsub)
      return fmt::format("-l {}mem={}b", run.memory_per_cpu ? "p" : "",
                         lowercase(request_text(amount)));
    return fmt::format("--mem{}={}", run.memory_per_cpu ? "-per-cpu" : "", request_text(amount));
  }
};

std::string time_option(const Run& run, uint64_t minutes) {
  return run.is_from_qsub ? fmt::format("-l walltime={}:{:02}:00", minutes / 60, minutes % 60)
                          : "--time=" + format_minutes(minutes);
}

std::string more_memory(Runs runs) {
  const auto starved =
      std::ranges::find_if(runs, [](const Run* run) { return ran_out_of_memory(*run); });
  if (starved == runs.end()) return "";
  const MemoryRequest request{**starved};
  if (request.mebibytes == 0) return "";
  return fmt::format("{} was too little: if the nodes have it, try {}",
                     reserved_memory_text(**starved), request.option(request.mebibytes * 2));
}

std::string more_time(Runs runs) {
  const auto late = std::ranges::find(runs, "TIMEOUT", &Run::state);
  const uint64_t minutes = late == runs.end() ? 0 : (*late)->minutes_allowed.value_or(0);
  if (minutes == 0 || minutes == kUnlimited) return "";
  return fmt::format("{} was too short: if the partition allows, try {}", limit_text(minutes),
                     time_option(**late, minutes * 2));
}

std::string no_gpus(Runs runs) {
  const bool is_idle = std::ranges::all_of(runs, [](const Run* run) {
    const auto& percents = run->usage.gpu_percent_by_node;
    return run->gpus > 0 && percents.size() == run->node_count &&
           std::ranges::all_of(percents, [](const auto& node) { return node.second == 0; });
  });
  return is_idle ? "Slurm saw no work on its GPUs: check that the program uses them" : "";
}

std::string less_memory(Runs runs) {
  const Run& run = with_most(runs, [](const Run& each) { return each.usage.memory_per_node; });
  if (run.usage.memory_per_node.value_or(0) == 0) return "";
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

/// It names no option, as accounting does not say whether the cores were asked for as tasks.
std::string fewer_cores(Runs runs) {
  const Run& run = with_most(runs, [](const Run& each) { return each.usage.cpu_efficiency; });
  // Two may be the threads of one core, and those of a GPU job are seldom what counts.
  if (run.usage.cpu_efficiency.value_or(1) > 0.4 || run.cpus <= 2 || run.gpus > 0) return "";
  return fmt::format(
      "kept {:.1f} of {} cores busy: ask for fewer, or check that it runs in parallel",
      *run.usage.cpu_efficiency * static_cast<double>(run.cpus), run.cpus);
}

std::string less_time(Runs runs) {
  const Run& run = with_most(runs, [](const Run& each) { return each.seconds_used; });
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
  Strings lines{more_memory(runs), more_time(runs)};
  std::erase(lines, "");
  // What a run used before it failed says little of what it needs.
  std::vector<const Run*> completed;
  std::ranges::copy_if(runs, std::back_inserter(completed), [](const Run* run) {
    return run->state == "COMPLETED" && !run->cpu_seconds_held && why_it_ended(*run).empty();
  });
  const bool is_sampled = std::ranges::any_of(completed, [&](const Run* run) {
    return std::cmp_greater_equal(run->seconds_used, 2 * seconds_between_samples);
  });
  if (!lines.empty() || !is_sampled || !std::ranges::all_of(runs, &Run::is_over)) return lines;
  const std::string memory = less_memory(completed);
  // With fewer cores it would have less memory if that goes by the core, and might take longer.
  const std::string cores =
      !memory.empty() && completed[0]->memory_per_cpu ? "" : fewer_cores(completed);
  lines = {no_gpus(completed), memory, cores.empty() ? less_time(completed) : cores};
  std::erase(lines, "");
  lines.resize(std::min<size_t>(lines.size(), 2));
  return lines;
}

}  // namespace steward::jobinfo
