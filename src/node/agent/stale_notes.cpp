#include "node/agent/stale_notes.h"

#include <cmath>

#include "core/base/log.h"
#include "slurm/api/host_list.h"
#include "slurm/client/node_jobs.h"

namespace steward::agent {

void remove_stale_notes(const std::string& node, const usage::JobNotes& notes,
                        usage::CgroupTree tree, Milliseconds age) {
  const std::map<uint32_t, usage::CgroupPaths> cgroups = tree.find_jobs();
  const double latest = steady_seconds(Clock::now() - age);
  for (const uint32_t id : notes.jobs()) {
    const auto is_old = [&] {
      return notes.read(id).value_or(usage::JobNote{.steady_began = HUGE_VAL}).steady_began <
             latest;
    };
    if (!is_old() || (cgroups.contains(id) && usage::CgroupTree::has_processes(cgroups.at(id))))
      continue;
    const std::vector<JobRecord> job = slurm::load_job_components(id);
    const bool is_here = !job.empty() && !job[0].is_over() && !job[0].awaits_start() &&
                         contains(slurm::expand_hosts(job[0].nodes), node);
    if (is_here || !is_old()) continue;
    log::info("job {} has left this node without an epilog", id);
    notes.remove(id);
  }
}

}  // namespace steward::agent
