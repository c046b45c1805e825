// Runs sstat, because libslurm returns live usage in a type that only Slurm's private library can
// read.
#include <array>

#include "core/os/process.h"
#include "slurm/api/host_list.h"
#include "slurm/api/tres_text.h"
#include "slurm/client/history.h"

namespace steward::slurm {
namespace {

constexpr Milliseconds kSstatTimeout = std::chrono::seconds(10);

enum Field : uint8_t {
  step_id,
  tasks,
  total,
  most,
  most_node,
  least,
  least_node,
  most_out,
  most_out_node,
  node_list,
  field_count
};
constexpr const char* kFormat =
    "--format=JobID,NTasks,TRESUsageInTot,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMin,"
    "TRESUsageInMinNode,TRESUsageOutMax,TRESUsageOutMaxNode,Nodelist";

using Line = std::array<std::string, field_count>;

std::optional<Line> to_line(std::string_view text) {
  const std::vector<std::string_view> fields = fields_of(text, '|');
  if (fields.size() != field_count) return std::nullopt;
  Line line;
  std::ranges::copy(fields, line.begin());
  return line;
}

void read_usage(const Line& line, StepRecord& step) {
  const auto reading = [&](Field amounts, Field nodes,
                           std::string_view tres) -> std::optional<Reading> {
    const Number amount = to_size(value_in(line[amounts].c_str(), tres), 'B');
    if (!amount) return std::nullopt;
    return Reading{*amount, std::string(value_in(line[nodes].c_str(), tres))};
  };
  if (const auto cpu = parse_duration(value_in(line[total].c_str(), "cpu")))
    step.cpu_seconds = std::chrono::duration<double>(*cpu).count();
  step.tasks = parse_number(line[tasks]).value_or(step.tasks);
  if (step.hosts.empty()) step.hosts = expand_hosts(line[node_list]);
  step.memory_includes_cache = memory_includes_cache();
  step.most_memory = reading(most, most_node, "mem");
  // The total is the current value, so it may be less than the peak of one task.
  step.memory = to_size(value_in(line[total].c_str(), "mem"), 'B');
  if (step.most_memory) step.memory = std::max(step.memory.value_or(0), step.most_memory->amount);
  step.most_read = reading(most, most_node, "fs/disk");
  step.most_written = reading(most_out, most_out_node, "fs/disk");
  step.most_gpu_memory = reading(most, most_node, "gres/gpumem");
  step.most_gpu_percent = reading(most, most_node, "gres/gpuutil");
  step.least_gpu_percent = reading(least, least_node, "gres/gpuutil");
}

}  // namespace

void add_live_usage(JobRecord& job) {
  const std::string number = std::to_string(job.id);
  const std::string output = run_program(
      {"sstat", "--noheader", "--parsable2", "--noconvert", "--allsteps", kFormat, "-j", number},
      kSstatTimeout);
  for (const std::string_view text : lines_of(output)) {
    const std::optional<Line> line = to_line(text);
    // For the id of an array, sstat also lists the other tasks.
    if (!line || !(*line)[step_id].starts_with(number + '.')) continue;
    const std::string id = (*line)[step_id].substr(number.size() + 1);
    const auto known = std::ranges::find(job.steps, id, &StepRecord::id);
    StepRecord& step = known != job.steps.end()
                           ? *known
                           : job.steps.emplace_back(StepRecord{.id = id, .state = "RUNNING"});
    if (step.end == 0) read_usage(*line, step);
  }
}

}  // namespace steward::slurm
