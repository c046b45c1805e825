#include "server/portal/jobs/job_search.h"

#include "slurm/api/host_list.h"

namespace steward::portal {
namespace {

bool is_on_node(const std::string& hosts, JobSearch& search) {
  if (hosts.find_first_of("[,") == std::string::npos) return hosts == search.node;
  const auto [known, is_new] = search.known_lists.try_emplace(hosts);
  if (is_new) known->second = contains(slurm::expand_hosts(hosts), search.node);
  return known->second;
}

}  // namespace

bool JobSearch::matches(const JobRecord& job) {
  return visibility.shows(job) && (!uid || job.uid == uid) &&
         (accounts.empty() || contains(accounts, job.account)) &&
         (states.empty() || contains(states, job.state)) &&
         (family == 0 || job.array_id == family || job.het_id == family) &&
         (partition.empty() || contains(split(job.partition, ","), partition)) &&
         (name.empty() || lowercase(job.name).find(name) != std::string::npos) &&
         (node.empty() || is_on_node(job.nodes, *this));
}

}  // namespace steward::portal
