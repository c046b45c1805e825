#include "core/model/job_history.h"

#include <span>
#include <tuple>

namespace steward {
namespace {

/// A requeued run is submitted when the previous run ends, and Slurm does not reuse an id this
/// soon.
constexpr int64_t kMaxRequeueGap = 86400;

/// Accounting begins a new record when a job shrinks.
void continue_after_resize(JobRecord& run, JobRecord next) {
  // 22.05 gives the new record the first start.
  const int64_t counted_twice = std::max<int64_t>(next.submit - next.start, 0);
  const int64_t seconds = std::max<int64_t>(next.seconds_used - counted_twice, 0);
  run.cpu_seconds_held =
      run.cpu_seconds_held.value_or(run.cpus * run.seconds_used) + next.cpus * seconds;
  run.seconds_used += seconds;
  run.phase = next.phase;
  run.state = next.state;
  run.wait_status = next.wait_status;
  run.cancelled_by = next.cancelled_by;
  run.end = next.end;
  run.minutes_allowed = next.minutes_allowed;
  std::ranges::move(next.steps, std::back_inserter(run.steps));
}

void bring_up_to_date(JobRecord& run, JobRecord current) {
  if (run.is_over() && current.is_over() && !run.partition.empty()) {
    run.gpus = std::max(run.gpus, current.gpus);
    if (run.gpu_types.empty()) run.gpu_types = std::move(current.gpu_types);
    run.admin_comment = std::move(current.admin_comment);
    run.is_batch = current.is_batch;
    run.is_in_controller = true;
    return;
  }
  current.steps = std::move(run.steps);
  if (current.gpu_types.empty()) current.gpu_types = std::move(run.gpu_types);
  current.user = std::move(run.user);
  current.cancelled_by = run.cancelled_by;
  current.is_from_qsub = run.is_from_qsub;
  current.cpu_seconds_held = run.cpu_seconds_held;
  run = std::move(current);
}

/// When Slurm itself kills a job, it records the signal only in the batch step.
void take_status_from_script(JobRecord& run) {
  const auto script = std::ranges::find(run.steps, "batch", &StepRecord::id);
  if (run.wait_status == 0 && run.state != "COMPLETED" && script != run.steps.end())
    run.wait_status = script->wait_status;
}

bool follows(const JobRecord& run, const JobRecord& next) {
  return run.uid == next.uid &&
         (run.state == "REQUEUED" || next.submit - std::max(run.end, run.submit) < kMaxRequeueGap);
}

/// The note may reach Slurm only after the refused run was recorded, so a later run can have it.
void read_refusals(JobHistory& job) {
  for (size_t index = 0; index < job.runs.size(); ++index) {
    const auto note = RefusalNote::read(job.runs[index].admin_comment);
    job.runs[index].refusal = note;
    for (MeasuredRun& earlier : std::span(job.runs).first(index)) {
      if (note && note->run_start == earlier.start) earlier.refusal = note;
    }
  }
}

}  // namespace

std::optional<Money> JobHistory::cost() const {
  std::optional<Money> sum;
  for (const MeasuredRun& run : runs) {
    if (run.cost) sum = sum.value_or(Money()) + *run.cost;
  }
  return sum;
}

JobHistories combine_records(std::vector<JobRecord> accounting, std::vector<JobRecord> controller) {
  using Key = std::pair<uint32_t, UnixTime>;
  const auto key_of = [](const JobRecord& record) { return Key(record.id, record.submit); };
  std::ranges::sort(accounting, {}, key_of);
  std::map<Key, JobRecord> runs;
  for (JobRecord& record : accounting) {
    JobRecord* last = runs.empty() ? nullptr : &runs.rbegin()->second;
    if (last != nullptr && last->id == record.id && last->state == "RESIZING") {
      continue_after_resize(*last, std::move(record));
    } else {
      const Key key = key_of(record);
      runs.emplace_hint(runs.end(), key, std::move(record));
    }
  }
  for (JobRecord& record : controller) {
    JobRecord& run = runs[key_of(record)];
    bring_up_to_date(run, std::move(record));
  }

  JobHistories jobs;
  for (auto& [key, run] : runs) {
    if (jobs.empty() || jobs.back().latest().id != run.id || !follows(jobs.back().latest(), run))
      jobs.emplace_back();
    take_status_from_script(run);
    jobs.back().runs.push_back({std::move(run)});
  }
  for (JobHistory& job : jobs) read_refusals(job);
  std::ranges::sort(jobs, {}, [](const JobHistory& job) {
    return std::pair(job.latest().place(), job.latest().submit);
  });
  return jobs;
}

void keep_latest_submission(JobHistories& jobs) {
  if (jobs.empty()) return;
  const MeasuredRun& last = std::ranges::max_element(jobs, {}, [](const JobHistory& job) {
                              return job.runs[0].submit;
                            })->runs[0];
  const auto family = std::tuple(last.uid, last.array_id, last.het_id);
  const UnixTime submit = last.submit;
  std::erase_if(jobs, [&](const JobHistory& job) {
    const MeasuredRun& run = job.latest();
    return std::tuple(run.uid, run.array_id, run.het_id) != family ||
           (!run.is_in_controller && submit - run.submit >= kMaxRequeueGap);
  });
}

void narrow_to_step(MeasuredRun& run, const std::string& step_id) {
  std::erase_if(run.steps, [&](const StepRecord& step) { return step.id != step_id; });
  if (run.steps.empty()) return;
  const StepRecord& step = run.steps[0];
  run.phase = step.end == 0 ? run.phase : JobRecord::Phase::ended;
  run.state = step.state;
  run.wait_status = step.wait_status;
  run.cancelled_by.reset();
  run.cost.reset();
  if (step.start == 0) return;  // Accounting does not have the step yet.
  run.name = step.name;
  run.nodes = step.nodes;
  run.node_count = step.node_count;
  run.cpus = step.cpus;
  run.cpu_seconds_held.reset();
  run.start = step.start;
  run.end = step.end;
  run.seconds_used = (step.end == 0 ? unix_time() : step.end) - step.start;
}

}  // namespace steward
