#include "slurm/client/current_run.h"

#include <span>

#include "core/model/arithmetic.h"
#include "core/model/job_size.h"
#include "slurm/api/calls.h"
#include "slurm/api/installation.h"
#include "slurm/api/tres_text.h"

namespace steward::slurm {
namespace {

Text to_optional(const char* text) { return text == nullptr ? Text() : text; }

template <class Unsigned>
Number if_given(Unsigned value) {
  const Number number = to_number(value);
  return number == 0U || number == kUnlimited ? Number() : number;
}

uint64_t billing_of(const job_info_t& job) {
  return to_count(value_in(job.tres_alloc_str, "billing")).value_or(0);
}

JobSpec request_of(const job_info_t& job) {
  JobSpec spec{.account = to_optional(job.account),
               .cpus_per_tres = to_optional(job.cpus_per_tres),
               .features = to_optional(job.features),
               .licenses = to_optional(job.licenses),
               .mem_per_tres = to_optional(job.mem_per_tres),
               .partition = to_optional(job.partition),
               .qos = to_optional(job.qos),
               .req_nodes = to_optional(job.req_nodes),
               .tres_per_job = to_optional(job.tres_per_job),
               .tres_per_node = to_optional(job.tres_per_node),
               .tres_per_socket = to_optional(job.tres_per_socket),
               .tres_per_task = to_optional(job.tres_per_task),
               .cpus_per_task = if_given(job.cpus_per_task),
               .max_nodes = if_given(job.max_nodes),
               .min_cpus = if_given(job.num_cpus),
               .min_nodes = if_given(job.num_nodes),
               .ntasks_per_core = if_given(job.ntasks_per_core),
               .ntasks_per_node = if_given(job.ntasks_per_node),
               .ntasks_per_tres = if_given(job.ntasks_per_tres),
               .num_tasks = if_given(job.num_tasks),
               .pn_min_cpus = if_given(job.pn_min_cpus),
               .sockets_per_node = if_given(job.sockets_per_node),
               .threads_per_core = if_given(job.threads_per_core),
               .time_limit = to_number(job.time_limit)};
  if (job.shared == JOB_SHARED_NONE) spec.shared = 0;
  if (job.pn_min_memory != NO_VAL64 && (job.pn_min_memory != 0 || !spec.mem_per_tres)) {
    const bool is_per_cpu = (job.pn_min_memory & MEM_PER_CPU) != 0;
    (is_per_cpu ? spec.min_mem_per_cpu : spec.min_mem_per_node) = job.pn_min_memory & ~MEM_PER_CPU;
  }
  return spec;
}

/// Slurm's own text for the tasks that wait is cut off at 64 characters.
uint64_t waiting_tasks(const job_info_t& job) {
  if (job.array_bitmap == nullptr) return 1;
  return static_cast<uint64_t>(slurm_bit_set_count(job.array_bitmap));
}

void read_rerun(const job_info_t& job, QueuedJob& queued) {
  const bool is_task = job.array_job_id != 0 && job.array_task_id != NO_VAL;
  queued.label = is_task ? fmt::format("{}_{}", job.array_job_id, job.array_task_id)
                         : std::to_string(queued.job_id);
  queued.uid = job.user_id;
  queued.is_cron = (job.bitflags & CRON_JOB) != 0;
  queued.is_rerun = true;
  queued.is_held = job.priority == 0;
  queued.eligible = job.eligible_time;
  queued.admin_comment = to_text(job.admin_comment);
  queued.spec.work_dir = to_optional(job.work_dir);
}

QueuedJob to_queued(const job_info_t& job, UnixTime now) {
  using State = QueuedJob::State;
  const uint32_t state = job.job_state & JOB_STATE_BASE;
  QueuedJob queued{.job_id = job_id_of(job),
                   .submit = std::max(job.submit_time, job.resize_time),
                   .spec = request_of(job)};
  if (job.restart_cnt > 0) read_rerun(job, queued);
  if (state == JOB_PENDING) {
    queued.tasks = waiting_tasks(job);
    return queued;
  }
  queued.state = state > JOB_SUSPENDED ? State::finished : State::started;
  queued.start = std::max(job.start_time, job.resize_time);
  queued.billing = billing_of(job);
  const auto since = [](UnixTime first, UnixTime last) {
    return static_cast<uint64_t>(std::max<UnixTime>(last - first, 0));
  };
  queued.seconds_used = since(queued.start, queued.state == State::finished ? job.end_time : now);
  queued.seconds_allowed = times(queued.spec.time_limit.value_or(kUnlimited), 60);
  if (queued.seconds_allowed != kUnlimited)
    queued.seconds_allowed -= std::min(queued.seconds_allowed, since(job.start_time, queued.start));
  return queued;
}

}  // namespace

void for_each_queued(const std::function<void(const QueuedJob&)>& visit) {
  const auto message = fetch(
      "jobs", [](job_info_msg_t** out) { return slurm_load_jobs(0, out, kShowAll); },
      slurm_free_job_info_msg);
  const UnixTime now = unix_time();
  for (const job_info_t& job : std::span(message->job_array, message->record_count)) {
    // In a federation, such a job waits or runs on another cluster, which charges for it.
    if ((job.job_state & JOB_REVOKED) == 0) visit(to_queued(job, now));
  }
}

bool has_backup_controller() { return fetch_configuration()->control_cnt > 1; }

uint64_t records_in_transit() { return fetch_statistics()->dbd_agent_queue_size; }

JobRun load_current_run(uint32_t job_id) {
  const auto message = fetch(
      "job",
      [&](job_info_msg_t** out) { return slurm_load_job(out, job_reference(job_id), SHOW_ALL); },
      slurm_free_job_info_msg);
  for (const job_info_t& job : std::span(message->job_array, message->record_count)) {
    if (job_id_of(job) != job_id) continue;
    const bool is_weighed = job.billable_tres >= 0 && job.billable_tres < NO_VAL;
    return {.job_id = job_id,
            .submit = job.submit_time,
            .start = job.start_time,
            .uid = job.user_id,
            .account = to_text(job.account),
            .partition = to_text(job.partition),
            .qos = to_text(job.qos),
            .priority = job.priority,
            .billing = is_weighed ? static_cast<int64_t>(job.billable_tres)
                                  : static_cast<int64_t>(billing_of(job))};
  }
  throw Error("the controller does not know job {}", job_id);
}

Factor load_usage_factor(const std::string& qos) {
  const TextList names({qos});
  assoc_mgr_info_request_msg_t question{.flags = ASSOC_MGR_INFO_FLAG_QOS, .qos_list = names.get()};
  const auto message = fetch(
      "QOS", [&](assoc_mgr_info_msg_t** out) { return slurm_load_assoc_mgr_info(&question, out); },
      slurm_free_assoc_mgr_info_msg);
  for (const auto* found : items_as<slurmdb_qos_rec_t>(message->qos_list)) {
    if (to_text(found->name) == qos) return to_factor(found->usage_factor);
  }
  throw Error("the controller does not know QOS {}", qos);
}

}  // namespace steward::slurm
