#include "slurm/controller/live_job.h"

#include <cstring>

#include "slurm/api/job_conversion.h"
#include "slurm/api/job_descriptor.h"
#include "slurm/controller/controller_memory.h"
#include "slurm/controller/internals.h"
#include "slurm/controller/job_request.h"
#include "slurm/lua/fields.h"

namespace steward::slurm {
namespace {

using Desc = job_desc_msg_t;

Desc& as_descriptor(void* descriptor) { return *static_cast<Desc*>(descriptor); }

struct FreeCopy {
  void operator()(Desc* copy) const {
    // The environment is one block here, but Slurm would free each variable in it.
    if (copy->environment != nullptr) release(copy->environment[0]);
    release(copy->environment);
    copy->env_size = 0;
    release(copy->prefer);  // Slurm 22.05 does not free it.
    slurm_free_job_desc_msg(copy);
  }
};

using Copy = std::unique_ptr<Desc, FreeCopy>;

Copy copy_of(void* job_record) {
  const auto copy_job = internals().copy_job_record_to_job_desc;
  Copy job(copy_job == nullptr || job_record == nullptr ? nullptr : copy_job(job_record));
  if (!job) throw Error("this Slurm does not show the job that is to be changed");
  return job;
}

/// How many tasks of an array have not started. An update calls the plugin for each record of the
/// array, so the answer is kept for a second. Slurm's job lock allows one update at a time.
uint64_t waiting_tasks_of(uint32_t array_id) {
  static std::pair<uint32_t, UnixTime> asked;
  static uint64_t answer = 0;
  const std::pair now(array_id, unix_time());
  if (!internals().can_count_jobs) return 1;
  if (asked == now) return answer;
  // Slurm counts the tasks that have a record of their own. The others share the array's record.
  answer = static_cast<uint64_t>(internals().num_pending_job_array_tasks(array_id));
  const auto shared = jobs_in_memory({&array_id, 1});
  if (shared->record_count > 0 && shared->job_array[0].array_task_id == NO_VAL)
    answer += to_job_record(shared->job_array[0], now.second).count();
  asked = now;
  return answer;
}

struct StoredParts {
  std::string component_ids;  ///< Such as `12-14`, if the job is heterogeneous.
  uint64_t tasks = 1;         ///< Of an array, in this record.
};

/// Adds what Slurm leaves out of its copy of a job.
StoredParts complete(Desc& job) {
  const uint32_t id = job_id_of(job);
  const auto answer = jobs_in_memory({&id, 1});
  if (answer->record_count == 0) return {};
  const job_info_t& info = answer->job_array[0];
  job.ntasks_per_tres = info.ntasks_per_tres;
  assign(job.admin_comment, info.admin_comment);
  assign(job.batch_features, info.batch_features);
  if (info.qos != nullptr && std::strchr(info.qos, ',') != nullptr) assign(job.qos, info.qos);
  if (info.array_job_id == 0) return {.component_ids = to_text(info.het_job_id_set)};
  const uint64_t tasks = to_job_record(info, unix_time()).count();
  assign(job.array_inx,
         fmt::format("1-{}", std::max(tasks, waiting_tasks_of(info.array_job_id))).c_str());
  return {.tasks = tasks};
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

using Restorer = std::function<void(Desc&)>;

/// These undo our edits to the current update. Slurm's job lock allows one update at a time.
std::vector<Restorer>& restorers() {
  // Never destroyed: an update may be running while slurmctld exits.
  static auto* const kRestorers = new std::vector<Restorer>;
  return *kRestorers;
}

void add_restorer(Desc& changes, Restorer restorer) {
  restorers().push_back(std::move(restorer));
  assign(changes.*kEditedMark, "edited by steward");
}

}  // namespace

void LiveJob::read_submission(uint32_t sender, Request& request) const {
  slurm::read_submission(as_descriptor(descriptor_), sender, request);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): from 23.11 it reads the job
std::optional<ClientIdentity> LiveJob::client_identity() const {
#if STEWARD_SLURM_FROM(23, 11)
  const Desc& job = as_descriptor(descriptor_);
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

void LiveJob::read_update(uint32_t sender, Request& request) const {
  Desc& changes = as_descriptor(descriptor_);
  if (changes.*kEditedMark != nullptr) {
    for (size_t i = restorers().size(); i-- > 0;) restorers()[i](changes);
    release(changes.*kEditedMark);
  }
  restorers().clear();
  slurm::read_update(changes, sender, request);
}

uint64_t LiveJob::read_job_before(Request& request) const {
  const Copy job = copy_of(record_);
  const StoredParts parts = complete(*job);
  request.other_components = other_components(job_id_of(*job), parts.component_ids);
  slurm::read_job_before(as_descriptor(descriptor_), *job, job_id_of(*job),
                         job->script_buf != nullptr ? JobKind::batch : JobKind::interactive,
                         request);
  return parts.tasks;
}

uint32_t LiveJob::id() const {
  if (record_ != nullptr) return id_of_record(record_);
  return static_cast<uint32_t>(to_number(job_id_of(as_descriptor(descriptor_))).value_or(0));
}

bool LiveJob::is_release() const {
  const uint32_t priority = as_descriptor(descriptor_).priority;
  return priority != NO_VAL && priority != 0;
}

JobSpec LiveJob::spec() const {
  JobSpec spec;
  read_any(as_descriptor(descriptor_), spec);
  return spec;
}

void LiveJob::apply(const Request& request, const Edit& edit) const {
  Desc& job = as_descriptor(descriptor_);
  if (request.update) {
    add_restorer(job, [field = edit.field, sent = edit.field->get(request.spec)](Desc& later) {
      write_field(later, *field, sent);
    });
  }
  write_change(job, edit);
}

void LiveJob::apply(const Request& request, const Assignment& assignment) const {
  Desc& job = as_descriptor(descriptor_);
  if (request.update) {
    const LuaField* field = find_lua_field(assignment.field);
    if (field == nullptr || field->member == LuaField::Member(kEditedMark)) return;
    add_restorer(job, field->restorer(job));
  }
  write_change(job, assignment);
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
