#include "node/gate/slurm_queries.h"

#include "node/health/processes.h"
#include "slurm/api/host_list.h"
#include "slurm/client/node_jobs.h"
#include "slurm/client/nodes.h"

namespace steward::node {
namespace {

struct RealSlurm final : SlurmQueries {
  bool has_local_step(uint32_t job_id) const override {
    const std::string title = fmt::format("slurmstepd: [{}.", job_id);
    return std::ranges::any_of(health::processes(), [&](health::Process& process) {
      return process.state().name == "slurmstepd" && process.command().starts_with(title);
    });
  }
  std::optional<JobRecord> find_job(uint32_t job_id) const override {
    const std::vector<JobRecord> components = slurm::load_job_components(job_id);
    return components.empty() ? std::nullopt : std::optional(components.front());
  }
  bool has_failed(uint32_t job_id) const override { return slurm::has_job_failed(job_id); }
  bool is_unreachable(const std::string& node) const override {
    return slurm::load_node_record(node).is_unreachable;
  }
};

}  // namespace

bool SlurmQueries::has_ended(const Job& job) const {
  if (has_local_step(job.id)) return false;
  const std::optional<JobRecord> now = find_job(job.id);
  if (!now) return true;
  if (!now->holds_nodes()) return now->phase != JobRecord::Phase::ending;
  return now->restarts > job.restarts || !contains(slurm::expand_hosts(now->nodes), job.node);
}

const SlurmQueries& real_slurm() {
  static const RealSlurm kSlurm;
  return kSlurm;
}

}  // namespace steward::node
