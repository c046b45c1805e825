#include "commands/torque/occupancy.h"

#include "slurm/api/host_list.h"
#include "slurm/client/records.h"

namespace steward::torque {

std::vector<JobRecord> Occupancy::load() {
  std::vector<JobRecord> jobs;
  slurm::for_each_job({.wants_cpus_by_node = true}, [&](JobRecord& job) {
    if (job.phase == JobRecord::Phase::running) jobs.push_back(std::move(job));
  });
  std::ranges::sort(jobs, {}, &JobRecord::place);
  return jobs;
}

Occupancy::Occupancy(const std::vector<JobRecord>& jobs) {
  for (const JobRecord& job : jobs) {
    for (size_t index = 0; const std::string& node : slurm::expand_hosts(job.nodes)) {
      by_node_[node].push_back(
          {&job, index < job.cpus_by_node.size() ? job.cpus_by_node[index] : 0});
      ++index;
    }
  }
}

const std::vector<Occupant>& Occupancy::of(const std::string& node) const {
  static const std::vector<Occupant> kEmpty;
  const auto found = by_node_.find(node);
  return found == by_node_.end() ? kEmpty : found->second;
}

}  // namespace steward::torque
