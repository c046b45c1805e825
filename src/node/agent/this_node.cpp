#include "node/agent/this_node.h"

#include "core/os/file.h"
#include "core/os/host.h"
#include "node/health/node_state.h"
#include "node/usage/cgroup_tree.h"
#include "node/usage/job_notes.h"

namespace steward::agent {

Strings ThisNode::health_command() const {
  Strings command{"env", "SLURMD_NODENAME=" + name};
  if (!config.empty()) command.push_back("STEWARD_CONF=" + config);
  command.push_back(path_beside(own_program_path(), "steward-health"));
  return command;
}

bool ThisNode::has_job_processes() const {
  return std::ranges::any_of(
      usage::CgroupTree(cgroup_mount_point, name).find_jobs(),
      [](const auto& job) { return usage::CgroupTree::has_processes(job.second); });
}

bool ThisNode::has_jobs() const {
  return !usage::JobNotes(health::NodeState::directory(), name).jobs().empty() ||
         has_job_processes();
}

}  // namespace steward::agent
