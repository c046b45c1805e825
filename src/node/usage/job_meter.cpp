#include "node/usage/job_meter.h"

#include <cmath>

namespace steward::usage {
namespace {

constexpr size_t kMostGpuLines = 8;
/// A job is idle while it uses less than this share of one CPU on a node.
constexpr double kIdleCpus = 0.01;
/// Ending a job takes a little CPU time, which would be a high rate in a short last sample.
constexpr double kCpuSecondsToEnd = 0.1;

template <class Value>
void add_growth(std::optional<Value>& total, const std::optional<Value>& before,
                const std::optional<Value>& now) {
  if (now) total = total.value_or(0) + (std::max(*now, before.value_or(0)) - before.value_or(0));
}

GpuUse use_in(const GpuReading& gpu, double seconds, bool is_shared) {
  GpuUse use{.id = gpu.id,
             .model = gpu.model,
             .is_shared = is_shared,
             .peak = gpu.peak,
             .memory = gpu.memory,
             .memory_size = gpu.memory_size,
             .joules = gpu.joules};
  if (gpu.busy) use.busy.add(*gpu.busy, seconds);
  if (gpu.sm) use.sm.add(*gpu.sm, seconds);
  if (gpu.tensor) use.tensor.add(*gpu.tensor, seconds);
  return use;
}

}  // namespace

JobMeter::JobMeter(State state, double interval)
    : state_(std::move(state)), interval_(interval), series_(interval) {}

JobMeter JobMeter::restored(State state, double interval) {
  const std::string series = std::exchange(state.report.series, {});
  JobMeter meter(std::move(state), interval);
  if (!series.empty()) meter.series_ = Series::unpack(series);
  meter.was_restored_ = true;
  return meter;
}

JobMeter::State JobMeter::saved() const {
  State copy = state_;
  copy.report.series = series_.packed(NodeReport::kLargestSeries);
  return copy;
}

std::optional<CgroupReading> JobMeter::read(const CgroupPaths* cgroups, bool& is_same_cgroup) {
  std::optional<CgroupReading> reading = cgroup_ ? cgroup_->read() : std::nullopt;
  if (!reading && cgroups != nullptr) reading = cgroup_.emplace(*cgroups).read();
  if (!reading) {
    cgroup_.reset();
    return std::nullopt;
  }
  // Slurm removes the cgroup whenever the job has no step here, and its counters then start again.
  is_same_cgroup = std::exchange(state_.cgroup, cgroup_->identity()) == cgroup_->identity();
  if (!is_same_cgroup) state_.latest = {};
  return reading;
}

void JobMeter::add(const Sample& sample) {
  NodeReport& report = state_.report;
  const Span time{report.seconds, std::max(sample.time - state_.began, report.seconds)};
  report.seconds = time.to;
  state_.has_run_a_step = state_.has_run_a_step || sample.has_run_a_step;
  state_.has_ended = sample.is_last;
  const bool had_cgroup = cgroup_.has_value();
  bool is_same_cgroup = false;
  const std::optional<CgroupReading> reading = read(sample.cgroups, is_same_cgroup);

  const bool is_step_ending = !sample.ending_step.name.empty();
  const bool was_away = std::exchange(was_restored_, false) || is_gap(time);
  const bool is_end_unseen = state_.has_note ? is_step_ending && !reading : had_cgroup;
  if (!is_same_cgroup && (was_away || is_end_unseen)) report.unread_seconds += time.seconds();
  if (is_gap(time)) report.gap_seconds += time.seconds();

  if (reading) add_reading(*reading, time, !is_gap(time) && (is_same_cgroup || report.has_start));
  if (reading && (!is_same_cgroup || is_step_ending || !report.cpus)) {
    report.cpus = std::max(report.cpus, cgroup_->cpus());
    report.memory_limit = std::max(report.memory_limit, cgroup_->memory_limit());
  }
  if (reading && is_step_ending)
    add_growth(report.use.oom_kills, {}, cgroup_->oom_kills_in(sample.ending_step.name));
  state_.peak.add(sample.ending_step.processes);
  if (sample.is_last) add_unseen_peak();

  // With no cgroup, either nothing runs, or this Slurm does not put jobs into cgroups.
  const bool is_empty =
      !reading && state_.has_note && (!state_.has_run_a_step || report.use.cpu_seconds.has_value());
  if (is_empty && !is_gap(time)) series_.add({Metric::memory}, time, 0);
  add_rates(is_empty || (reading && reading->use.cpu_seconds), sample.is_last);
}

void JobMeter::add_reading(const CgroupReading& reading, Span time, bool saw_previous) {
  CgroupUse& total = state_.report.use;
  const CgroupUse& before = state_.latest.use;
  const CgroupUse& now = reading.use;
  for (const auto member : {&CgroupUse::cpu_seconds, &CgroupUse::cpu_stall_seconds,
                            &CgroupUse::memory_stall_seconds, &CgroupUse::io_stall_seconds})
    add_growth(total.*member, before.*member, now.*member);
  for (const auto member : {&CgroupUse::oom_kills, &CgroupUse::read, &CgroupUse::written})
    add_growth(total.*member, before.*member, now.*member);
  total.system_seconds += now.system_seconds - before.system_seconds;
  if (now.memory) {
    if (saw_previous) state_.peak.add(state_.latest, reading, time);
    total.memory = std::max(total.memory, now.memory);
    total.cache = std::max(total.cache, now.cache);
    if (!is_gap(time)) {
      series_.add({Metric::memory}, time, static_cast<double>(*now.memory));
      series_.add({Metric::cache}, time, static_cast<double>(now.cache.value_or(0)));
    }
  }
  state_.latest = reading;
}

void JobMeter::add_unseen_peak() {
  CgroupUse& total = state_.report.use;
  const uint64_t peak = state_.peak.confirmed(total.cpu_seconds.value_or(HUGE_VAL));
  if (!total.memory || peak <= *total.memory) return;
  total.memory = peak;
  series_.add({Metric::memory}, state_.peak.time, static_cast<double>(peak));
}

void JobMeter::add_rates(bool is_cpu_known, bool is_last) {
  NodeReport& report = state_.report;
  const Span time{state_.rates_until, report.seconds};
  // Steps cause samples at any moment, and a rate over a very short time would be mostly noise.
  const bool is_too_short = time.seconds() < std::min(interval_ / 2, 1.0);
  if (is_too_short && !is_last && time.to > 0) return;
  state_.rates_until = time.to;
  const CgroupUse before = std::exchange(state_.totals_then, report.use);
  if (!is_cpu_known || is_gap(time) || time.seconds() <= 0) return;
  const auto rate = [&](auto member) {
    return static_cast<double>((report.use.*member).value_or(0) - (before.*member).value_or(0)) /
           time.seconds();
  };
  const double cpus = rate(&CgroupUse::cpu_seconds);
  series_.add({Metric::cpu}, time, cpus);
  series_.add({Metric::cpu_peak}, time, cpus);
  const double for_ending = is_last ? kCpuSecondsToEnd / time.seconds() : 0;
  if (cpus < kIdleCpus + for_ending) add_idle_time(report.idle_cpus, time);
  if (report.use.read) series_.add({Metric::read}, time, rate(&CgroupUse::read));
  if (report.use.written) series_.add({Metric::write}, time, rate(&CgroupUse::written));
}

Strings JobMeter::gpus_in(const GpuRound& round) const {
  const Span own{state_.began, state_.has_ended ? state_.began + state_.report.seconds : HUGE_VAL};
  const double shared = own.shared_with(round.time).seconds();
  Strings ids;
  if (state_.report.is_final || is_gap(round.time) || shared <= round.time.seconds() / 2)
    return ids;
  for (const std::string_view text : split(state_.gpu_indexes, ",")) {
    const uint64_t index = parse_number(text).value_or(UINT64_MAX);
    const std::string id = index < round.ids_by_index.size() ? round.ids_by_index[index] : "";
    if (!contains(ids, id)) ids.push_back(id);
  }
  return ids;
}

void JobMeter::add(const GpuRound& round, const std::vector<GpuReading>& gpus, bool is_any_shared) {
  NodeReport& report = state_.report;
  const Span time = round.time.shifted(-state_.began)
                        .shared_with({0, state_.has_ended ? report.seconds : HUGE_VAL});
  report.gpu_seconds = time.to;
  latest_gpus_ = gpus;
  for (const GpuReading& gpu : gpus) {
    const GpuUse use = use_in(gpu, time.seconds(), is_any_shared);
    const auto known = std::ranges::find(report.gpus, gpu.id, &GpuUse::id);
    known == report.gpus.end() ? report.gpus.push_back(use) : * known += use;
  }
  const bool are_all_known =
      gpus.size() == gpus_in(round).size() &&
      std::ranges::all_of(gpus, [](const auto& gpu) { return gpu.busy.has_value(); });
  if (!are_all_known) return;
  add_gpu_lines(time, gpus);
  if (std::ranges::all_of(gpus,
                          [](const GpuReading& gpu) { return gpu.is_continuous && gpu.peak == 0; }))
    add_idle_time(report.idle_gpus, time);
}

void JobMeter::add_gpu_lines(Span time, const std::vector<GpuReading>& gpus) {
  double watts = 0;
  // Values for the same time make their mean.
  for (const GpuReading& gpu : gpus) {
    series_.add({Metric::gpu}, time, 100 * gpu.busy.value());
    if (gpus.size() > 1 && gpus.size() <= kMostGpuLines)
      series_.add({Metric::gpu, gpu.id}, time, 100 * gpu.busy.value());
    series_.add({Metric::gpu_peak}, time, 100 * gpu.peak);
    if (gpu.memory) series_.add({Metric::gpu_memory}, time, static_cast<double>(*gpu.memory));
    if (gpu.sm) series_.add({Metric::gpu_sm}, time, 100 * *gpu.sm);
    if (gpu.tensor) series_.add({Metric::gpu_tensor}, time, 100 * *gpu.tensor);
    watts += gpu.watts.value_or(0);
  }
  if (watts > 0) series_.add({Metric::gpu_power}, time, watts);
}

bool JobMeter::is_ready_to_finish(double now) const {
  const NodeReport& report = state_.report;
  const double waited = now - state_.began - report.seconds;
  return state_.has_ended && !report.is_final &&
         (state_.gpu_indexes.empty() || report.gpu_seconds >= report.seconds ||
          waited > std::max(interval_, 2.0));
}

NodeReport JobMeter::State::to_report() const {
  NodeReport copy = report;
  if (has_note && !has_run_a_step && cgroup == 0) {
    copy.use.cpu_seconds = 0;
    copy.use.memory = 0;
  }
  // It has only the zeros from before the first step.
  if (!copy.use.cpu_seconds && !copy.use.memory && copy.gpus.empty()) copy.series.clear();
  return copy;
}

}  // namespace steward::usage
