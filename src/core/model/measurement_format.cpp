#include "core/model/measurement_format.h"

#include "core/model/node_report_columns.h"

namespace steward {
namespace {

/// A RecordedRun, with what a row cannot hold directly.
struct RunRow : RecordedRun {
  std::string tasks;
};

/// Numbers this large could only come from a fault, and would overflow later.
void require_plausible(const NodeReport& report) {
  constexpr double kLongest = 1e9;
  constexpr int64_t kLatest = int64_t{1} << 44;
  if (report.began < 0 || report.began > kLatest || report.seconds < 0 || report.seconds > kLongest)
    throw Error("the report of job {} has an impossible time", report.job_id);
}

}  // namespace

// These rows are stored. Add a column only at the end of its row.
template <>
constexpr auto kColumns<AgentBatch> = std::tuple(&AgentBatch::node, &AgentBatch::reports);
template <>
constexpr auto kColumns<Reading> = std::tuple(&Reading::amount, &Reading::node);
template <>
constexpr auto kColumns<Measurement::Node> =
    std::tuple(&Measurement::Node::name, &Measurement::Node::cpu_seconds,
               &Measurement::Node::memory, &Measurement::Node::cpus);
template <>
constexpr auto kColumns<Measurement::Gpu> =
    std::tuple(&Measurement::Gpu::node, &Measurement::Gpu::use);
template <>
constexpr auto kColumns<Measurement> =
    std::tuple(&Measurement::node_count, &Measurement::is_complete, &Measurement::seconds,
               &Measurement::total, &Measurement::fullest_node, &Measurement::nodes,
               &Measurement::idle_cpus, &Measurement::gpu_seconds, &Measurement::gpu_count,
               &Measurement::idle_gpu_count, &Measurement::has_all_gpus, &Measurement::all_gpus,
               &Measurement::gpus, &Measurement::idle_gpus);
template <>
constexpr auto kColumns<StepRecord> = std::tuple(
    &StepRecord::id, &StepRecord::name, &StepRecord::state, &StepRecord::nodes, &StepRecord::hosts,
    &StepRecord::node_count, &StepRecord::tasks, &StepRecord::cpus, &StepRecord::start,
    &StepRecord::end, &StepRecord::wait_status, &StepRecord::cpu_seconds, &StepRecord::user_seconds,
    &StepRecord::system_seconds, &StepRecord::memory, &StepRecord::memory_includes_cache,
    &StepRecord::most_memory, &StepRecord::most_read, &StepRecord::most_written,
    &StepRecord::most_gpu_memory, &StepRecord::most_gpu_percent, &StepRecord::least_gpu_percent);
template <>
constexpr auto kColumns<JobRecord> = std::tuple(
    &JobRecord::id, &JobRecord::array_id, &JobRecord::het_id, &JobRecord::het_offset,
    &JobRecord::name, &JobRecord::uid, &JobRecord::gid, &JobRecord::user, &JobRecord::account,
    &JobRecord::partition, &JobRecord::constraints, &JobRecord::phase, &JobRecord::state,
    &JobRecord::wait_status, &JobRecord::cancelled_by, &JobRecord::failed_node,
    &JobRecord::admin_comment, &JobRecord::submit, &JobRecord::eligible, &JobRecord::start,
    &JobRecord::end, &JobRecord::seconds_used, &JobRecord::minutes_allowed, &JobRecord::nodes,
    &JobRecord::node_count, &JobRecord::cpus, &JobRecord::gpus, &JobRecord::gpu_types,
    &JobRecord::memory, &JobRecord::memory_per_node, &JobRecord::memory_per_cpu,
    &JobRecord::priority, &JobRecord::is_batch, &JobRecord::is_from_qsub,
    &JobRecord::cpu_seconds_held, &JobRecord::steps);
template <>
constexpr auto kColumns<RunRow> =
    std::tuple(&RunRow::record, &RunRow::tasks, &RunRow::is_whole_record, &RunRow::qos,
               &RunRow::cost, &RunRow::measurement);

std::string serialized(const NodeReport& report) { return row_of(report); }

NodeReport read_node_report(std::string_view text) {
  auto report = from_row<NodeReport>(text);
  require_plausible(report);
  return report;
}

std::string serialized_batch(const std::string& node, const Strings& reports) {
  return fmt::format("[{},[{}]]", row_of(node), join(reports, ","));
}

AgentBatch read_agent_batch(std::string_view text) {
  auto batch = from_row<AgentBatch>(text);
  std::ranges::for_each(batch.reports, require_plausible);
  return batch;
}

std::string serialized(const RecordedRun& run) {
  return row_of(RunRow{run, run.record.tasks.text()});
}

RecordedRun read_recorded_run(std::string_view text) {
  auto row = from_row<RunRow>(text);
  row.record.tasks = TaskSet::parse(row.tasks).value_or(TaskSet());
  return static_cast<RecordedRun&&>(row);
}

}  // namespace steward
