#include "slurm/controller/job_request.h"

#include <cstring>
#include "core/base/text.h"
#include "slurm/api/job_descriptor.h"
#include "slurm/controller/controller_memory.h"
#include "slurm/controller/internals.h"

namespace steward::slurm {
namespace {

using Desc = job_desc_msg_t;

JobKind kind_of(const Desc& job) {
  // Only the first component has the script. One thread brings them all, in order.
  thread_local JobKind kind_of_first = JobKind::batch;
  if (job.het_job_offset != NO_VAL && job.het_job_offset > 0) return kind_of_first;
  // Under --test-only later components come alone and unnumbered. They still have sbatch's
  // environment, and no port on which an srun or salloc would be waiting.
  const bool from_sbatch = job.script != nullptr || (job.het_job_offset == NO_VAL &&
                                                     job.env_size > 0 && job.alloc_resp_port == 0);
  kind_of_first = from_sbatch ? JobKind::batch : JobKind::interactive;
  return kind_of_first;
}

struct FreeCopy {
  void operator()(Desc* copy) const {
    // The environment is one block here, but Slurm would free each variable in it.
    if (copy->environment != nullptr) release(copy->environment[0]);
    release(copy->environment);
    copy->env_size = 0;
    release(copy->prefer);  // 22.05 forgets it.
    slurm_free_job_desc_msg(copy);
  }
};

/// Slurm checks the partition, account, QOS and GRES before it stores any of them, and a name
/// cannot be wrong. All that it may refuse after that point is here.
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

using Copy = std::unique_ptr<Desc, FreeCopy>;

Copy copy_of(void* job_record) {
  const auto copy_job = internals().copy_job_record_to_job_desc;
  Copy job(copy_job == nullptr || job_record == nullptr ? nullptr : copy_job(job_record));
  if (!job) throw Error("this Slurm does not show the job that is to be changed");
  return job;
}

/// Adds what Slurm leaves out of its copy of a job. Returns the ids of the job's components, such
/// as `12-14`, if it is heterogeneous.
std::string complete(Desc& job) {
  const auto answer = job_in_memory(job_id_of(job));
  if (answer->record_count == 0) return "";
  const job_info_t& info = answer->job_array[0];
  job.ntasks_per_tres = info.ntasks_per_tres;
  if (info.qos != nullptr && std::strchr(info.qos, ',') != nullptr) assign(job.qos, info.qos);
  return to_text(info.het_job_id_set);
}

std::vector<JobSpec> other_components(uint32_t job_id, std::string_view ids) {
  std::vector<JobSpec> others;
  for (const std::string_view range : split(ids, ",")) {
    const std::vector<std::string_view> ends = split(range, "-");
    if (ends.empty()) continue;
    const uint64_t last = parse_number(ends.back()).value_or(0);
    for (uint64_t id = parse_number(ends.front()).value_or(last); id <= last; ++id) {
      void* record = id == job_id || !internals().can_read_jobs
                         ? nullptr
                         : internals().find_job_record(static_cast<uint32_t>(id));
      if (record == nullptr) continue;
      const Copy other = copy_of(record);
      complete(*other);
      others.push_back(read_stored(*other));
    }
  }
  return others;
}

/// A field that clients cannot send and an update does not read. Slurm frees it with the rest.
constexpr char* Desc::* kEditedMark = &Desc::selinux_context;

}  // namespace

void read_submission(const Desc& job, uint32_t sender, Request& request) {
  request.kind = kind_of(job);
  request.owner = job.user_id;
  request.sender = sender;
  request.component = to_number(job.het_job_offset);
  read_sent(job, request.spec);
}

std::optional<ClientIdentity> client_identity([[maybe_unused]] const Desc& job) {
#if STEWARD_SLURM_FROM(23, 11)
  // Slurm's identity_t, which is private.
  struct Identity {
    uid_t uid;
    gid_t gid;
    const char* name;
    std::array<const char*, 3> full_name_home_and_shell;
    int group_count;
    const gid_t* group_ids;
    const char* const* group_names;
    bool is_made_up;
  };
  // It is the sender's, and root may submit for another user.
  const auto* sender = static_cast<const Identity*>(job.id);
  if (sender == nullptr || sender->uid != job.user_id || sender->is_made_up ||
      sender->name == nullptr || sender->group_ids == nullptr || sender->group_names == nullptr)
    return std::nullopt;
  ClientIdentity identity{.name = sender->name};
  for (int i = 0; i < sender->group_count; ++i) {
    Strings& groups = identity.groups;
    groups.insert(sender->group_ids[i] == sender->gid ? groups.begin() : groups.end(),
                  to_text(sender->group_names[i]));
  }
  return identity;
#else
  return std::nullopt;
#endif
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

void read_job_before(const Desc& changes, void* job_record, Request& request) {
  const Copy job = copy_of(job_record);
  request.other_components = other_components(job_id_of(*job), complete(*job));
  read_job_before(changes, *job, job_id_of(*job),
                  job->script_buf != nullptr ? JobKind::batch : JobKind::interactive, request);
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

void UpdateEdits::undo(Desc& changes) {
  if (changes.*kEditedMark != nullptr) {
    for (size_t i = restorers_.size(); i-- > 0;) restorers_[i](changes);
    release(changes.*kEditedMark);
  }
  restorers_.clear();
}

void UpdateEdits::remember(Desc& changes, Restorer restorer) {
  restorers_.push_back(std::move(restorer));
  assign(changes.*kEditedMark, "edited by steward");
}

void UpdateEdits::apply(Desc& changes, const JobSpec& sent, const Edit& edit) {
  remember(changes, [field = edit.field, value = edit.field->get(sent)](Desc& later) {
    write_field(later, *field, value);
  });
  write_field(changes, *edit.field, edit.to);
}

void UpdateEdits::apply(Desc& changes, const JobSpec& /*sent*/, const Assignment& assignment) {
  const LuaField* field = find_lua_field(assignment.field);
  if (field == nullptr || field->member == LuaField::Member(kEditedMark)) return;
  remember(changes, field->restorer(changes));
  field->write(changes, assignment.to);
}

int error_code(Refusal refusal) {
  switch (refusal) {
    case Refusal::denied: return ESLURM_ACCESS_DENIED;
    case Refusal::account: return ESLURM_INVALID_ACCOUNT;
    case Refusal::partition: return ESLURM_INVALID_PARTITION_NAME;
    case Refusal::gres: return ESLURM_INVALID_GRES;
    case Refusal::node_count: return ESLURM_INVALID_NODE_COUNT;
    case Refusal::accounting_policy: return ESLURM_ACCOUNTING_POLICY;
    case Refusal::failure: break;
  }
  return SLURM_ERROR;
}

}  // namespace steward::slurm
