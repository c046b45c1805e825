#include "slurm/capture/captured_job.h"

#include <unistd.h>

#include <ctime>

#include "slurm/api/job_descriptor.h"
#include "slurm/capture/capture_format.h"
#include "slurm/controller/job_request.h"
#include "slurm/lua/fields.h"
#include "slurm/lua/job_rec.h"

namespace steward::slurm {
namespace {

using Desc = job_desc_msg_t;

void set_if_unset(char*& member, const std::string& text) {
  if (member == nullptr && !text.empty()) assign(member, text.c_str());
}

template <std::integral Integer>
void set_if_unset(Integer& member, uint64_t number) {
  if (!to_number(member)) member = static_cast<Integer>(number);
}

/// Clears the fields that are missing in a descriptor that Slurm makes from a stored job. The
/// result shares the strings of `job`.
Desc as_shown_to_plugins(Desc job) {
  job.req_switch = job.wait4switch = 0;
  set_if_unset(job.time_min, 0);
  return job;
}

bool is_among(std::string_view name, std::string_view names) {
  return contains(split(names, " "), name);
}

}  // namespace

struct CapturedJob::Descriptor {
  Desc job{};

  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { release_unpacked(job); }
};

CapturedJob::CapturedJob() : descriptor_(std::make_unique<Descriptor>()) {}
CapturedJob::CapturedJob(CapturedJob&&) noexcept = default;
CapturedJob& CapturedJob::operator=(CapturedJob&&) noexcept = default;
CapturedJob::~CapturedJob() = default;

std::vector<CapturedJob> CapturedJob::read_all(std::string_view packed) {
  std::vector<CapturedJob> jobs;
  while (!packed.empty()) unpack(packed, jobs.emplace_back(CapturedJob()).descriptor_->job);
  return jobs;
}

void CapturedJob::sent_by(uint32_t uid, uint32_t gid) {
  Desc& job = descriptor_->job;
  Desc unset{};
  slurm_init_job_desc_msg(&unset);
  if (job.user_id != getuid() && job.user_id != unset.user_id)
    throw Error("the command names another user; leave that out, and name the user to steward");
  job.user_id = uid;
  if (job.group_id == getgid()) job.group_id = gid;
}

void CapturedJob::read_as_submission(uint32_t sender, Request& request) const {
  read_submission(descriptor_->job, sender, request);
}

void CapturedJob::read_as_update(const CapturedJob& stored, uint32_t sender,
                                 Request& request) const {
  const Desc& job = stored.descriptor_->job;
  read_update(descriptor_->job, sender, request);
  read_job_before(descriptor_->job, as_shown_to_plugins(job), kJobId,
                  job.env_size > 0 ? JobKind::batch : JobKind::interactive, request);
}

LiveRequest CapturedJob::held_by(const Controller& controller) const {
  return {&descriptor_->job, &controller};
}

void CapturedJob::apply(const Edit& edit) { write_change(descriptor_->job, edit); }

void CapturedJob::apply(const Assignment& assignment) {
  write_change(descriptor_->job, assignment);
}

JobSpec CapturedJob::spec() const {
  JobSpec spec;
  read_any(descriptor_->job, spec);
  return spec;
}

ScriptValue CapturedJob::field(std::string_view name) const {
  return JobDesc({}, {.descriptor = &descriptor_->job}).get(name);
}

void CapturedJob::store(const Defaults& defaults) {
  Desc& job = descriptor_->job;
  if (job.partition == nullptr) job.bitflags |= USE_DEFAULT_PART;
  set_if_unset(job.partition, defaults.partition);
  set_if_unset(job.account, defaults.accounting.account);
  if (job.account != nullptr) assign(job.account, lowercase(job.account).c_str());
  set_if_unset(job.qos, defaults.accounting.qos);
  if (defaults.time_limit) set_if_unset(job.time_limit, *defaults.time_limit);
  if (job.pn_min_memory != NO_VAL64) job.bitflags |= JOB_MEM_SET;
  if (defaults.memory.per_cpu)
    set_if_unset(job.pn_min_memory, *defaults.memory.per_cpu | MEM_PER_CPU);
  if (defaults.memory.per_node) set_if_unset(job.pn_min_memory, *defaults.memory.per_node);
  set_if_unset(job.mail_user, defaults.user);
  set_if_unset(job.requeue, 1);
  set_if_unset(job.min_nodes, 1);
  set_if_unset(job.cpus_per_task, 1);
  set_if_unset(job.min_cpus, job.min_nodes);
  const uint64_t tasks = job.overcommit == 1 ? 1 : to_number(job.ntasks_per_node).value_or(1);
  job.pn_min_cpus = static_cast<uint16_t>(
      std::max(to_number(job.pn_min_cpus).value_or(1), tasks * job.cpus_per_task));
  set_if_unset(job.nice, NICE_OFFSET);
}

void CapturedJob::store_update(const CapturedJob& changes) {
  Desc& job = descriptor_->job;
  const JobSpec after = updated(spec(), changes.spec());
  const uint32_t owner = job.user_id;
  const uint64_t flags = job.bitflags;
  overlay(job, changes.descriptor_->job);
  job.user_id = owner;
  job.bitflags |= flags;
  for (const Edit& edit : differences(spec(), after)) apply(edit);
}

ScriptValue CapturedJob::record_field(std::string_view name) const {
  const Desc& job = descriptor_->job;
  if (!contains(job_rec_fields(), name)) return {};
  if (name == "job_id") return to_script(kJobId);
  if (name == "job_state") return to_script(int{JOB_PENDING});
  if (name == "array_task_id") return to_script(NO_VAL);
  if (name == "submit_time") return to_script(std::time(nullptr));
  if (name == "resv_name") return field("reservation");
  if (name == "priority") return to_script(to_number(job.priority).value_or(1));
  if (name == "direct_set_prio") return to_script(job.priority != NO_VAL && job.priority != 0);
  if (name == "argv" && job.argc == 0) return NumberedTexts();
  if (is_among(name,
               "array_job_id derived_ec end_time exit_code het_job_id pack_job_id resizing "
               "restart_cnt start_time total_cpus total_nodes wait4switch_start"))
    return to_script(0);

  ScriptValue value = field(name);
  const bool is_unset = value == to_script(NO_VAL) || value == to_script(NO_VAL16);
  if (is_unset && is_among(name,
                           "delay_boot het_job_offset max_nodes pack_job_offset reboot "
                           "req_switch time_min wait4switch"))
    return to_script(0);
  return value;
}

}  // namespace steward::slurm
