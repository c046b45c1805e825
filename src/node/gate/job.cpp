#include "node/gate/job.h"

#include "core/config/config_files.h"
#include "node/health/node_state.h"

namespace steward::node {
namespace {

uint32_t number_in(const char* variable, std::string_view fallback = "") {
  const auto number = parse_number(environment_or(variable, fallback));
  if (!number || *number > UINT32_MAX) throw Error("Slurm has not set {} to a number", variable);
  return static_cast<uint32_t>(*number);
}

}  // namespace

bool is_plain_name(std::string_view name) {
  return !name.empty() && !name.starts_with('.') && name.find('/') == std::string_view::npos &&
         printable(name) == name;
}

Job Job::from_environment() {
  Job job{.id = number_in("SLURM_JOB_ID"),
          .leader = number_in("SLURM_HET_JOB_ID", "0"),
          .node_count = number_in("SLURM_JOB_NUM_NODES", "0"),
          .restarts = number_in("SLURM_JOB_RESTART_COUNT", "0"),
          .uid = number_in("SLURM_JOB_UID"),
          .gid = number_in("SLURM_JOB_GID"),
          .user = environment_or("SLURM_JOB_USER", ""),
          .node = environment_or("SLURMD_NODENAME", ""),
          .has_failed = environment_or("SLURM_JOB_EXIT_CODE", "0") != "0"};
  if (job.id == 0 || !is_plain_name(job.node))
    throw Error("Slurm has not given a valid job id and node name");
  if (!is_plain_name(job.user)) job.user = std::to_string(job.uid);
  return job;
}

std::string Job::state_directory() const {
  return fmt::format("{}/jobs/{}/{}", health::NodeState::directory(), node, id);
}

Strings Job::state_lines(const char* name) const {
  const std::string text = health::NodeState::load(state_directory() + name);
  const std::vector<std::string_view> lines = split(text, "\n");
  return {lines.begin(), lines.end()};
}

}  // namespace steward::node
