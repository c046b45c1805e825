#include "node/usage/node_sampler.h"

#include <set>

#include "core/model/node_report_columns.h"

namespace steward {

template <>
constexpr auto kColumns<usage::CgroupReading> =
    std::tuple(&usage::CgroupReading::use, &usage::CgroupReading::shared_memory,
               &usage::CgroupReading::charged, &usage::CgroupReading::highest_charge);
template <>
constexpr auto kColumns<usage::EndedProcesses> =
    std::tuple(&usage::EndedProcesses::largest, &usage::EndedProcesses::file_bytes,
               &usage::EndedProcesses::cpu_microseconds);
template <>
constexpr auto kColumns<usage::UnseenPeak> =
    std::tuple(&usage::UnseenPeak::at_most, &usage::UnseenPeak::time, &usage::UnseenPeak::cache,
               &usage::UnseenPeak::ended);
template <>
constexpr auto kColumns<usage::JobMeter::State> =
    std::tuple(&usage::JobMeter::State::report, &usage::JobMeter::State::began,
               &usage::JobMeter::State::has_note, &usage::JobMeter::State::gpu_indexes,
               &usage::JobMeter::State::has_run_a_step, &usage::JobMeter::State::has_ended,
               &usage::JobMeter::State::cgroup, &usage::JobMeter::State::latest,
               &usage::JobMeter::State::rates_until, &usage::JobMeter::State::totals_then,
               &usage::JobMeter::State::peak);

}  // namespace steward

namespace steward::usage {
namespace {

const CgroupPaths* cgroups_of(uint32_t job, const std::map<uint32_t, CgroupPaths>& all) {
  const auto found = all.find(job);
  return found == all.end() ? nullptr : &found->second;
}

std::vector<uint32_t> processes_of_all(const std::vector<const JobMeter*>& meters) {
  std::vector<uint32_t> pids;
  for (const JobMeter* meter : meters) {
    if (const auto& cgroup = meter->cgroup())
      std::ranges::copy(processes_of(cgroup->paths()), std::back_inserter(pids));
  }
  return pids;
}

}  // namespace

NodeSampler::NodeSampler(std::string node, Milliseconds interval, JobNotes notes, CgroupTree tree,
                         const TimeSource& time)
    : node_(std::move(node)),
      interval_(std::chrono::duration<double>(interval).count()),
      notes_(std::move(notes)),
      tree_(std::move(tree)),
      time_(time) {}

void NodeSampler::sample_all() {
  const double began = now();
  const std::map<uint32_t, CgroupPaths> cgroups = tree_.find_jobs();
  std::set<uint32_t> jobs;
  for (const uint32_t job : notes_.jobs()) jobs.insert(job);
  for (const auto& [job, paths] : cgroups) jobs.insert(job);
  for (const auto& [job, meter] : meters_) jobs.insert(job);
  for (const uint32_t job : jobs) sample(job, cgroups_of(job, cgroups), {});
  last_scan_ = began;
  for (auto& [job, meter] : meters_) {
    if (meter.is_ready_to_finish(now())) finish(meter);
  }
  std::erase_if(meters_, [&](const auto& entry) {
    return entry.second.state().report.is_final && !cgroups.contains(entry.first);
  });
}

bool NodeSampler::sample_one(uint32_t job, const EndingStep& ending_step) {
  return sample(job, cgroups_of(job, tree_.find_jobs()), ending_step);
}

JobMeter NodeSampler::new_meter(uint32_t job, const std::optional<JobNote>& note) const {
  JobMeter::State state{.report = {.job_id = job, .node = node_}, .has_note = note.has_value()};
  if (note) {
    state.report.began = note->began;
    state.report.uid = note->uid;
    state.began = std::min(note->steady_began, now());
    state.gpu_indexes = note->gpus;
  } else {
    state.began = last_scan_.value_or(now());
    state.report.began = time_.milliseconds() - std::llround((now() - state.began) * 1000);
    state.report.has_start = last_scan_.has_value();
  }
  if (const auto earlier = meters_.find(job); earlier != meters_.end()) {
    state.cgroup = earlier->second.state().cgroup;
    state.latest = earlier->second.state().latest;
  }
  return {std::move(state), interval_};
}

bool NodeSampler::sample(uint32_t job, const CgroupPaths* cgroups, const EndingStep& ending_step) {
  const std::optional<JobNote> note = notes_.read(job);
  const auto is_there = [&] { return cgroups != nullptr && CgroupTree::has_processes(*cgroups); };
  auto entry = meters_.find(job);
  const bool is_new = entry == meters_.end()
                          ? note || is_there()
                          : note && note->began != entry->second.state().report.began;
  if (is_new) {
    if (entry != meters_.end() && !entry->second.state().report.is_final) finish(entry->second);
    entry = meters_.insert_or_assign(job, new_meter(job, note)).first;
  }
  if (entry == meters_.end() || entry->second.state().has_ended) return false;

  JobMeter& meter = entry->second;
  const JobMeter::State& state = meter.state();
  if (!state.report.uid && cgroups != nullptr) meter.set_owner(tree_.owner_of(*cgroups));
  meter.add({.time = now(),
             .cgroups = cgroups,
             .has_run_a_step = state.has_run_a_step || notes_.has_run_a_step(job),
             .ending_step = ending_step,
             .is_last = state.has_note ? !note : !is_there()});
  return !state.gpu_indexes.empty() && (is_new || state.has_ended);
}

void NodeSampler::finish(JobMeter& meter) {
  meter.finish();
  finished_.push_back(meter.saved().to_report());
}

void NodeSampler::add(const GpuRound& round) {
  std::map<std::string, std::vector<const JobMeter*>> holders;
  for (const auto& [job, meter] : meters_) {
    for (const std::string& id : meter.gpus_in(round)) holders[id].push_back(&meter);
  }
  for (auto& [job, meter] : meters_) {
    std::vector<GpuReading> own;
    bool is_any_shared = false;
    for (const std::string& id : meter.gpus_in(round)) {
      const auto gpu = std::ranges::find(round.gpus, id, &GpuReading::id);
      if (gpu == round.gpus.end()) continue;
      const bool is_shared = holders[id].size() > 1;
      is_any_shared = is_any_shared || is_shared;
      own.push_back(is_shared
                        ? share_of(*gpu, processes_of_all({&meter}), processes_of_all(holders[id]))
                        : *gpu);
    }
    if (!own.empty()) meter.add(round, own, is_any_shared);
  }
}

bool NodeSampler::has_gpu_jobs() const {
  return std::ranges::any_of(meters_, [](const auto& entry) {
    return !entry.second.state().gpu_indexes.empty() && !entry.second.state().report.is_final;
  });
}

std::vector<NodeReport> NodeSampler::take_finished() { return std::exchange(finished_, {}); }

std::pair<std::string, std::vector<NodeReport>> NodeSampler::save() const {
  std::vector<JobMeter::State> states;
  std::vector<NodeReport> running;
  for (const auto& [job, meter] : meters_) {
    const JobMeter::State& state = states.emplace_back(meter.saved());
    if (!state.report.is_final) running.push_back(state.to_report());
  }
  return {row_of(states), std::move(running)};
}

void NodeSampler::restore(std::string_view text) {
  for (JobMeter::State& state : from_row<std::vector<JobMeter::State>>(text)) {
    const uint32_t job = state.report.job_id;
    meters_.insert_or_assign(job, JobMeter::restored(std::move(state), interval_));
  }
}

}  // namespace steward::usage
