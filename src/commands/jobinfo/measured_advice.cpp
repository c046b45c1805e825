#include "commands/jobinfo/measured_advice.h"

#include <cmath>

#include "commands/jobinfo/amounts.h"

namespace steward::jobinfo {
namespace {

/// A run that failed early shows little of what the job needs. One that was cancelled or timed out
/// after a long time may show why.
const Measurement* measurement_to_judge(const MeasuredRun& run) {
  const int64_t least_seconds = run.state == "COMPLETED" ? 60 : 600;
  return run.is_over() && run.seconds_used >= least_seconds ? run.measurement.get() : nullptr;
}

/// 0 unless it is a large part of the run.
int64_t long_tail_seconds(const MeasuredRun& run, const Measurement& measured, Resource resource) {
  const int64_t suspended = run.end - run.start - run.seconds_used;
  const int64_t seconds =
      std::llround(measured.idle_until_exit(run, resource).value_or(Span()).seconds()) - suspended;
  return seconds >= 300 && seconds * 5 >= run.seconds_used ? seconds : 0;
}

}  // namespace

std::string idle_gpus(const MeasuredRun& run) {
  const Measurement* measured = measurement_to_judge(run);
  if (measured == nullptr || !measured->has_all_gpus || measured->idle_gpu_count == 0) return "";
  const uint64_t used = measured->gpu_count - measured->idle_gpu_count;
  if (used == 0)
    return fmt::format("never used its {}: check that the program can use a GPU, or ask for none",
                       measured->gpu_count == 1 ? "GPU" : counted(measured->gpu_count, "GPU"));
  return fmt::format(
      "used {0} of its {1} GPUs: ask for {0}, or check that the program can use more", used,
      measured->gpu_count);
}

std::string idle_tail(const MeasuredRun& run) {
  const Measurement* measured = measurement_to_judge(run);
  if (measured == nullptr || !measured->is_complete) return "";
  const int64_t cpus = long_tail_seconds(run, *measured, Resource::cpus);
  const int64_t gpus = long_tail_seconds(run, *measured, Resource::gpus);
  if (const int64_t both = run.gpus + measured->gpu_count > 0 ? std::min(cpus, gpus) : cpus;
      both > 0)
    return fmt::format("did nothing in the last {} of {}: make it end when its work is done",
                       duration_text(both), duration_text(run.seconds_used));
  if (gpus == 0 || measured->all_gpus.is_idle()) return "";
  return fmt::format("used no GPU in the last {} of {}: move that part into a job without GPUs",
                     duration_text(gpus), duration_text(run.seconds_used));
}

std::string uneven_nodes(const MeasuredRun& run) {
  const Measurement* measured = measurement_to_judge(run);
  if (measured == nullptr || !measured->is_complete || measured->nodes.size() < 2) return "";
  const Measurement::Node& least = measured->nodes.front();
  const Measurement::Node& most = measured->nodes.back();
  const auto seconds = static_cast<double>(run.seconds_used);
  if (most.cpu_seconds < seconds / 2 || least.seconds_per_cpu() * 2 > most.seconds_per_cpu())
    return "";
  return fmt::format(
      "kept {:.1f} CPUs busy on {} but {:.1f} on {}: check that the work is spread over the nodes, "
      "or ask for fewer",
      most.cpu_seconds / seconds, most.name, least.cpu_seconds / seconds, least.name);
}

std::string smaller_gpu(const MeasuredRun& run) {
  const Measurement* measured = measurement_to_judge(run);
  if (measured == nullptr || !measured->has_all_gpus || measured->gpu_count != 1) return "";
  const GpuUse& gpu = measured->gpus.at(0).use;
  const double share = gpu.sm.mean().value_or(gpu.busy.mean().value_or(1));
  if (gpu.is_idle() || gpu.is_shared || contains(gpu.id, '/') || share > 0.25 || !gpu.memory ||
      *gpu.memory * 3 > gpu.memory_size.value_or(0))
    return "";
  return fmt::format(
      "used {:.0f}% of its GPU and {} of its {}: a smaller GPU or a MIG slice with {:.0f}G would "
      "do",
      share * 100, short_size_text(*gpu.memory), short_size_text(gpu.memory_size.value_or(0)),
      std::max(std::ceil(static_cast<double>(*gpu.memory) * 1.25 / 0x1p30), 1.0));
}

}  // namespace steward::jobinfo
