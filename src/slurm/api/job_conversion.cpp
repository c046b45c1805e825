#include "slurm/api/job_conversion.h"

#include "core/model/gres.h"
#include "slurm/api/calls.h"
#include "slurm/api/tres_text.h"

namespace steward::slurm {
namespace {

Text to_optional(const char* text) { return text == nullptr ? Text() : text; }

template <class Unsigned>
Number if_given(Unsigned value) {
  const Number number = to_number(value);
  return number == 0U || number == kUnlimited ? Number() : number;
}

/// Slurm's own text for the tasks that wait is cut off at 64 characters.
TaskSet tasks_of(const job_info_t& job) {
  if (job.array_task_id != NO_VAL) return TaskSet({job.array_task_id});
  if (job.array_bitmap == nullptr) return {};
  char* text = slurm_bit_fmt_full(job.array_bitmap);
  TaskSet tasks = TaskSet::parse(to_text(text)).value_or(TaskSet());
  release(text);
  return tasks;
}

void read_times(const job_info_t& job, UnixTime now, JobRecord& record) {
  const uint32_t state = job.job_state & JOB_STATE_BASE;
  record.submit = job.submit_time;
  record.resized = job.resize_time;
  record.eligible = job.eligible_time;
  record.minutes_allowed = to_number(job.time_limit);
  if (state == JOB_PENDING) {
    // Slurm keeps its last estimate when a job is held.
    record.expected_start = job.priority == 0 ? 0 : job.start_time;
    return;
  }
  if (state > JOB_SUSPENDED) record.end = job.end_time;
  // Slurm gives a start time even to a job that was cancelled while it waited.
  if (record.is_over() && record.nodes.empty()) return;
  record.start = job.start_time;
  const UnixTime since = job.suspend_time == 0 ? job.start_time : job.suspend_time;
  const UnixTime until = state == JOB_RUNNING ? now : job.end_time;
  record.seconds_used =
      job.pre_sus_time + (state == JOB_SUSPENDED ? 0 : std::max<int64_t>(until - since, 0));
}

void read_sizes(const job_info_t& job, JobRecord& record) {
  const bool has_allocation = record.start != 0 && job.tres_alloc_str != nullptr;
  const char* tres = has_allocation ? job.tres_alloc_str : job.tres_req_str;
  // num_nodes and num_cpus decrease as nodes finish their epilog.
  record.node_count = to_count(value_in(tres, "node")).value_or(job.num_nodes);
  record.cpus = to_count(value_in(tres, "cpu")).value_or(job.num_cpus);
  record.memory = to_size(value_in(tres, "mem"), 'M').value_or(0) >> 20;
  record.billing = to_count(value_in(job.tres_alloc_str, "billing")).value_or(0);
  record.gpus = gpus_in(tres);
  // GPUs are in that list only if the site's accounting counts them.
  if (record.gpus == 0 && has_allocation) record.gpus = gres_count(to_text(job.gres_total), "gpu");
  if (record.gpus == 0 && !has_allocation) {
    record.gpus = std::max(
        {gres_count(to_text(job.tres_per_job), "gpu"),
         gres_count(to_text(job.tres_per_node), "gpu") * record.node_count,
         gres_count(to_text(job.tres_per_task), "gpu") * to_number(job.num_tasks).value_or(1)});
  }
  for (const auto& [type, count] : node_gres_by_type(to_text(job.gres_total), "gpu")) {
    if (!type.empty()) record.gpu_types.push_back(type);
  }
  read_memory_request(job.pn_min_memory, record);
}

}  // namespace

bool is_on_a_sibling(const job_info_t& job) { return (job.job_state & JOB_REVOKED) != 0; }

JobRecord to_job_record(const job_info_t& job, UnixTime now) {
  JobRecord record{.id = job_id_of(job),
                   .array_id = job.array_job_id,
                   .tasks = tasks_of(job),
                   .het_id = job.het_job_id,
                   .het_offset = job.het_job_id == 0 ? 0 : job.het_job_offset,
                   .name = to_text(job.name),
                   .uid = job.user_id,
                   .gid = job.group_id,
                   .account = to_text(job.account),
                   .partition = to_text(job.partition),
                   .constraints = to_text(job.features),
                   .phase = phase_of(job.job_state),
                   .state = to_text(slurm_job_state_string(job.job_state)),
                   .wait_status = job.exit_code >= NO_VAL ? 0 : static_cast<int>(job.exit_code),
                   .failed_node = failed_node_of(job),
                   .admin_comment = to_text(job.admin_comment),
                   .nodes = to_text(job.nodes),
                   .is_in_controller = true,
                   .reason = reason_text(job.state_reason),
                   .reason_detail = to_text(job.state_desc),
                   .dependency = to_text(job.dependency),
                   .priority = job.priority,
                   .is_batch = job.batch_flag != 0,
                   .is_cron = (job.bitflags & CRON_JOB) != 0,
                   .may_requeue = job.requeue != 0,
                   .restarts = job.restart_cnt,
                   .submit_host = to_text(job.alloc_node),
                   .directory = to_text(job.work_dir),
                   .output_path = to_text(job.std_out),
                   .error_path = to_text(job.std_err)};
  if (is_on_a_sibling(job)) {
    record.reason = "Revoked";
    record.reason_detail.clear();
  }
  // A requeued job keeps the nodes of its last run.
  if (record.phase == JobRecord::Phase::waiting) record.nodes.clear();
  read_times(job, now, record);
  read_sizes(job, record);
  return record;
}

JobSpec request_of(const job_info_t& job) {
  JobSpec spec{.account = to_optional(job.account),
               .admin_comment = to_optional(job.admin_comment),
               .alloc_node = to_optional(job.alloc_node),
               .batch_features = to_optional(job.batch_features),
               .comment = to_optional(job.comment),
               .container = to_optional(job.container),
               .cpus_per_tres = to_optional(job.cpus_per_tres),
               .dependency = to_optional(job.dependency),
               .exc_nodes = to_optional(job.exc_nodes),
               .features = to_optional(job.features),
               .licenses = to_optional(job.licenses),
               .mail_user = to_optional(job.mail_user),
               .mem_per_tres = to_optional(job.mem_per_tres),
               .name = to_optional(job.name),
               .network = to_optional(job.network),
               .partition = to_optional(job.partition),
               .prefer = to_optional(job.prefer),
               .qos = to_optional(job.qos),
               .req_nodes = to_optional(job.req_nodes),
               .reservation = to_optional(job.resv_name),
               .std_err = to_optional(job.std_err),
               .std_in = to_optional(job.std_in),
               .std_out = to_optional(job.std_out),
               .tres_per_job = to_optional(job.tres_per_job),
               .tres_per_node = to_optional(job.tres_per_node),
               .tres_per_socket = to_optional(job.tres_per_socket),
               .tres_per_task = to_optional(job.tres_per_task),
               .wckey = to_optional(job.wckey),
               .work_dir = to_optional(job.work_dir),
               .cpus_per_task = if_given(job.cpus_per_task),
               .mail_type = if_given(job.mail_type),
               .max_nodes = if_given(job.max_nodes),
               .min_cpus = if_given(job.num_cpus),
               .min_nodes = if_given(job.num_nodes),
               .nice = if_given(job.nice),
               .ntasks_per_core = if_given(job.ntasks_per_core),
               .ntasks_per_node = if_given(job.ntasks_per_node),
               .ntasks_per_tres = if_given(job.ntasks_per_tres),
               .num_tasks = if_given(job.num_tasks),
               .pn_min_cpus = if_given(job.pn_min_cpus),
               .pn_min_tmp_disk = if_given(job.pn_min_tmp_disk),
               .req_switch = if_given(job.req_switch),
               .requeue = to_number(job.requeue),
               .shared = to_number(job.shared),
               .sockets_per_node = if_given(job.sockets_per_node),
               .threads_per_core = if_given(job.threads_per_core),
               .time_limit = to_number(job.time_limit),
               .time_min = if_given(job.time_min)};
  // A default of 0 is no request for all memory: Slurm then does not allocate memory.
  const bool asks_for_all = (job.bitflags & JOB_MEM_SET) != 0 && !spec.mem_per_tres;
  if (job.pn_min_memory != NO_VAL64 && (job.pn_min_memory != 0 || asks_for_all)) {
    const bool is_per_cpu = (job.pn_min_memory & MEM_PER_CPU) != 0;
    (is_per_cpu ? spec.min_mem_per_cpu : spec.min_mem_per_node) = job.pn_min_memory & ~MEM_PER_CPU;
  }
  return spec;
}

}  // namespace steward::slurm
