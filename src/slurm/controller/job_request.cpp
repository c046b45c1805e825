#include "slurm/controller/job_request.h"

#include "slurm/api/job_descriptor.h"

namespace steward::slurm {
namespace {

using Desc = job_desc_msg_t;

JobKind kind_of(const Desc& job) {
  // Only the first component has the script. Slurm passes all components on one thread, in order.
  thread_local JobKind kind_of_first = JobKind::batch;
  if (job.het_job_offset != NO_VAL && job.het_job_offset > 0) return kind_of_first;
  // Under --test-only later components come alone and unnumbered. They still have sbatch's
  // environment, and no port on which an srun or salloc would be waiting.
  const bool from_sbatch = job.script != nullptr || (job.het_job_offset == NO_VAL &&
                                                     job.env_size > 0 && job.alloc_resp_port == 0);
  kind_of_first = from_sbatch ? JobKind::batch : JobKind::interactive;
  return kind_of_first;
}

/// Slurm checks the partition, account, QOS and GRES before it stores any of them, and a name
/// cannot be wrong. This lists everything that Slurm may refuse after that point.
bool may_stop_halfway(const Desc& changes, const Desc& job) {
  const auto given = [](auto value) { return to_number(value).has_value(); };
  const bool has_field_that_may_fail =
      changes.min_cpus == 0 || given(changes.max_cpus) || changes.cpus_per_task == 0 ||
      changes.num_tasks == 0 || given(changes.time_min) || given(changes.priority) ||
      given(changes.nice) || given(changes.shared) || given(changes.contiguous) ||
      given(changes.core_spec) || given(changes.ntasks_per_node) ||
      given(changes.ntasks_per_socket) || changes.end_time != 0 || changes.deadline != 0 ||
      changes.features != nullptr || changes.prefer != nullptr ||
      changes.cluster_features != nullptr || changes.clusters != nullptr ||
      changes.wckey != nullptr || changes.dependency != nullptr || changes.network != nullptr;

  const bool time_may_fail = given(changes.time_limit) && (changes.time_limit > job.time_limit ||
                                                           changes.time_limit < job.time_min);
  const uint32_t min_nodes = given(changes.min_nodes) ? changes.min_nodes : job.min_nodes;
  const uint32_t max_nodes = given(changes.max_nodes) ? changes.max_nodes : job.max_nodes;
  // Nodes, tasks and GRES all move the CPU count, which may then cross the job's own maximum.
  const bool size_may_fail = min_nodes == 0 || min_nodes > max_nodes ||
                             has_node_count_list(changes) ||
                             (job.max_cpus != 0 && given(job.max_cpus)) ||
                             (job.task_dist & SLURM_DIST_STATE_BASE) == SLURM_DIST_ARBITRARY;
  return has_field_that_may_fail || time_may_fail || size_may_fail;
}

}  // namespace

void read_submission(const Desc& job, uint32_t sender, Request& request) {
  request.kind = kind_of(job);
  request.owner = job.user_id;
  request.sender = sender;
  request.component = to_number(job.het_job_offset);
  read_sent(job, request.spec);
}

void read_update(const Desc& changes, uint32_t sender, Request& request) {
  request.owner = changes.user_id;
  request.sender = sender;
  const uint32_t job_id =
      changes.job_id_str == nullptr
          ? job_id_of(changes)
          : static_cast<uint32_t>(std::strtoul(changes.job_id_str, nullptr, 10));
  request.update = std::make_shared<Request::Update>(Request::Update{.job_id = job_id});
  read_sent(changes, request.spec);
  // NumNodes=ALL changes nothing.
  if (request.spec.min_nodes == kUnlimited) request.spec.min_nodes.reset();
  request.spec.alloc_node.reset();  // Newer releases fill it in, and never store it.
}

void read_job_before(const Desc& changes, const Desc& job, uint32_t job_id, JobKind kind,
                     Request& request) {
  request.owner = job.user_id;
  request.kind = kind;
  request.update = std::make_shared<Request::Update>(Request::Update{
      .job_id = job_id,
      .before = read_stored(job),
      .submitted_without_partition = (job.bitflags & USE_DEFAULT_PART) != 0,
      .may_stop_halfway = may_stop_halfway(changes, job),
  });
}

}  // namespace steward::slurm
