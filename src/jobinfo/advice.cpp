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
  std::string_view option;
  uint64_t mebibytes;
  double parts_on_a_node;

  static MemoryRequest of(const Run& run) {
    const uint64_t nodes = std::max<uint64_t>(run.node_count, 1);
    if (!run.memory_per_cpu) return {"--mem", run.memory_per_node.value_or(run.memory / nodes), 1};
    return {"--mem-per-cpu", *run.memory_per_cpu,
            static_cast<double>(std::max<uint64_t>(run.cpus / nodes, 1))};
  }
};

std::string more_memory(Runs runs) {
  const auto starved =
      std::ranges::find_if(runs, [](const Run* run) { return ran_out_of_memory(*run); });
  if (starved == runs.end()) return "";
  const MemoryRequest request = MemoryRequest::of(**starved);
  if (request.mebibytes == 0) return "";
  return fmt::format("{} was too little: try {}={}", reserved_memory_text(**starved),
                     request.option, request_text(request.mebibytes * 2));
}

std::string more_time(Runs runs) {
  const auto late = std::ranges::find(runs, "TIMEOUT", &Run::state);
  const uint64_t minutes = late == runs.end() ? 0 : (*late)->minutes_allowed.value_or(0);
  if (minutes == 0 || minutes == kUnlimited) return "";
  return fmt::format("{} was too short: try --time={}", limit_text(minutes),
                     format_minutes(minutes * 2));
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
  const MemoryRequest request = MemoryRequest::of(run);
  const double needed =
      static_cast<double>(*run.usage.memory_per_node) / 0x1p20 / request.parts_on_a_node * 1.25;
  const uint64_t enough = rounded_up(needed, needed > 900 ? 1024 : 100);
  const double saved = static_cast<double>(request.mebibytes) - static_cast<double>(enough);
  if (enough * 2 > request.mebibytes || saved * request.parts_on_a_node < 1024) return "";
  const uint64_t nodes = std::max<uint64_t>(run.node_count, 1);
  return fmt::format("used {} of {}{}: try {}={}", short_size_text(*run.usage.memory_per_node),
                     short_size_text((run.memory << 20) / nodes), nodes > 1 ? " on a node" : "",
                     request.option, request_text(enough));
}

std::string fewer_cores(Runs runs) {
  const Run& run = with_most(runs, [](const Run& each) { return each.usage.cpu_efficiency; });
  // Two may be the threads of one core, and those of a GPU job are seldom what counts.
  if (run.usage.cpu_efficiency.value_or(1) > 0.4 || run.cpus <= 2 || run.gpus > 0) return "";
  const double busy = *run.usage.cpu_efficiency * static_cast<double>(run.cpus);
  const std::string finding = fmt::format("kept {:.1f} of {} cores busy", busy, run.cpus);
  // With fewer cores it would get less memory too.
  const double share_kept = run.memory_per_cpu ? run.usage.memory_efficiency.value_or(1) : 0;
  const uint64_t enough = rounded_up(busy * 1.25, 1);
  if (run.node_count > 1 || run.usage.most_tasks > 1 ||
      share_kept * 1.25 * static_cast<double>(run.cpus) > static_cast<double>(enough))
    return finding + ": ask for fewer, or check that the program runs in parallel";
  return fmt::format("{}: try --ntasks=1 --cpus-per-task={}", finding, enough);
}

std::string less_time(Runs runs) {
  const Run& run = with_most(runs, [](const Run& each) { return each.seconds_used; });
  const double needed = static_cast<double>(run.seconds_used) / 60 * 1.5;
  const uint64_t enough = rounded_up(needed, needed > 60 ? 60 : 10);
  const uint64_t allowed = run.minutes_allowed.value_or(0);
  if (enough * 2 > allowed || allowed - enough < 60) return "";
  return fmt::format("ran {} of {}, and shorter jobs start sooner: try --time={}",
                     duration_text(run.seconds_used), limit_text(allowed), format_minutes(enough));
}

}  // namespace

Strings advice_for(Runs runs, uint64_t seconds_between_samples) {
  Strings lines{more_memory(runs), more_time(runs)};
  std::erase(lines, "");
  // What a run used before it failed says little of what it needs.
  std::vector<const Run*> completed;
  std::ranges::copy_if(runs, std::back_inserter(completed),
                       [](const Run* run) { return run->state == "COMPLETED"; });
  const bool is_sampled = std::ranges::any_of(completed, [&](const Run* run) {
    return std::cmp_greater_equal(run->seconds_used, 2 * seconds_between_samples);
  });
  if (!lines.empty() || !is_sampled || !std::ranges::all_of(runs, &Run::is_over)) return lines;
  for (const auto advise : {no_gpus, less_memory, fewer_cores, less_time}) {
    std::string line = advise(completed);
    // Taken together, a share for each core and fewer cores would be too little.
    const bool clashes = advise == fewer_cores && completed[0]->memory_per_cpu && !lines.empty();
    if (!line.empty() && !clashes && lines.size() < 2) lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace steward::jobinfo
