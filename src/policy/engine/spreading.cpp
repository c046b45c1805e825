#include "policy/engine/spreading.h"

namespace steward::policy {

bool has_own_maximum(const Draft& job) {
  return job.spec().max_nodes &&
         (job.as_sent().max_nodes || (job.is_update() && job.before()->max_nodes));
}

void keep_from_spreading(Draft& job, uint64_t allowed) {
  if (has_own_maximum(job) || allowed == kUnlimited) return;
  // One name in a node list may stand for many nodes. Such a job gets a maximum only if that is 1,
  // because a larger maximum could make Slurm give it more nodes.
  const bool may_spread =
      most_nodes(job.spec()) > allowed || (allowed == 1 && job.spec().req_nodes);
  const auto fits = [&](const Partition* partition) {
    return fewest_nodes(job.spec(), *partition) <= allowed;
  };
  if (!may_spread || !std::ranges::all_of(job.partitions(), fits)) return;
  job.set(&JobSpec::max_nodes, allowed);
  // Otherwise Slurm reads the range as a request for as many nodes as possible.
  if (allowed > 1 && !job.is_update()) job.set(&JobSpec::use_min_nodes, 1);
}

bool may_grow_further(const Draft& job) {
  const auto changes_any = [&](auto... members) { return (job.is_changing(members) || ...); };
  return may_spread_further(job) ||
         changes_any(&JobSpec::min_mem_per_cpu, &JobSpec::min_mem_per_node, &JobSpec::pn_min_cpus,
                     &JobSpec::ntasks_per_node, &JobSpec::tres_per_node, &JobSpec::shared);
}

bool may_spread_further(const Draft& job) {
  const auto changes_any = [&](auto... members) { return (job.is_changing(members) || ...); };
  return changes_any(&JobSpec::partition, &JobSpec::features, &JobSpec::prefer, &JobSpec::num_tasks,
                     &JobSpec::min_cpus, &JobSpec::cpus_per_task, &JobSpec::tres_per_job,
                     &JobSpec::req_nodes);
}

}  // namespace steward::policy
