#include "server/usage/waste.h"

#include <cmath>

namespace steward::usage {

Waste waste_of(const RecordedRun& run, RunTerms terms, const Tariff& tariff) {
  if (!run.measurement || !run.measurement->is_complete) return {};
  const JobRecord& job = run.record;
  const Measurement& measured = *run.measurement;
  Waste waste{.runs = 1, .cost = run.cost.value_or(Money())};
  if (job.seconds_used == 0) return waste;

  const auto seconds = static_cast<double>(job.seconds_used);
  // The record of a job that has shrunk has its first size.
  const auto full_size = static_cast<double>(std::max<uint64_t>(job.cpus, 1)) * seconds;
  const double held =
      job.cpu_seconds_held ? static_cast<double>(*job.cpu_seconds_held) / full_size : 1;
  const auto mean_of = [&](uint64_t amount) { return static_cast<double>(amount) * held; };
  const Tariff::Amounts reserved{mean_of(job.cpus), mean_of(job.memory), mean_of(job.node_count),
                                 mean_of(job.gpus), job.gpu_types};
  Tariff::Amounts used = reserved;
  // One busy thread keeps its core busy.
  used.cpus = std::min(reserved.cpus, measured.total.cpu_seconds.value_or(0) / seconds *
                                          static_cast<double>(terms.cpus_per_core));
  used.mebibytes =
      std::min(reserved.mebibytes, static_cast<double>(measured.total.memory.value_or(0)) / 0x1p20);
  // The GPUs are also sampled while the job is suspended.
  const double with_suspensions = static_cast<double>(job.end - job.start) / seconds;
  if (measured.has_all_gpus)
    used.gpus *= std::min(measured.all_gpus.busy.mean().value_or(1) * with_suspensions, 1.0);

  const auto over_time = [&](double amount) { return std::llround(amount * seconds); };
  waste.cpu_seconds = over_time(reserved.cpus);
  waste.unused_cpu_seconds = over_time(reserved.cpus - used.cpus);
  waste.gpu_seconds = measured.has_all_gpus ? over_time(reserved.gpus) : 0;
  waste.unused_gpu_seconds = over_time(reserved.gpus - used.gpus);
  waste.memory_seconds = over_time(reserved.mebibytes);
  waste.unused_memory_seconds = over_time(reserved.mebibytes - used.mebibytes);

  // Slurm's figure is higher if the run also paid for something that we do not measure.
  const double full = tariff.billing_of(reserved, job.partition);
  const double paid = std::max(full, static_cast<double>(terms.billing));
  const double share = paid > 0 ? (full - tariff.billing_of(used, job.partition)) / paid : 0;
  waste.wasted = {std::llround(static_cast<double>(waste.cost.units) * share)};
  return waste;
}

}  // namespace steward::usage
