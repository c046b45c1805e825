#include "slurm/client/records.h"

#include <span>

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
               .work_dir = to_optional(job.work_dir),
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
TaskSet tasks_of(const job_info_t& job) {
  if (job.array_task_id != NO_VAL) return TaskSet({job.array_task_id});
  if (job.array_bitmap == nullptr) return {};
  char* text = slurm_bit_fmt_full(job.array_bitmap);
  TaskSet tasks = TaskSet::parse(to_text(text)).value_or(TaskSet());
  release(text);
  return tasks;
}

std::vector<uint32_t> cpus_by_node(const job_info_t& job) {
  std::vector<uint32_t> cpus = cpus_as_allocated(job);
  if (cpus.size() == job.num_nodes) return cpus;
  cpus.clear();
  for (uint32_t node = 0; node < job.num_nodes; ++node)
    cpus.push_back(job.num_cpus / job.num_nodes + (node < job.num_cpus % job.num_nodes ? 1 : 0));
  return cpus;
}

void read_times(const job_info_t& job, UnixTime now, JobRecord& record) {
  const uint32_t state = job.job_state & JOB_STATE_BASE;
  record.submit = job.submit_time;
  record.resized = job.resize_time;
  record.eligible = job.eligible_time;
  record.minutes_allowed = to_number(job.time_limit);
  if (state == JOB_PENDING) {
    record.expected_start = job.start_time;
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

/// In a federation, the cluster that took a job keeps this record while another one has it.
bool is_on_a_sibling(const job_info_t& job) { return (job.job_state & JOB_REVOKED) != 0; }

JobRecord to_record(const job_info_t& job, UnixTime now) {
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

int load(const JobFilter& filter, job_info_msg_t** out) {
  const auto flags =
      static_cast<uint16_t>(kShowAll | (filter.wants_cpus_by_node ? SHOW_DETAIL : 0));
  if (filter.id) return (slurm_load_job)(out, job_reference(filter.id->number), flags);
  return filter.uid ? slurm_load_job_user(out, *filter.uid, flags) : slurm_load_jobs(0, out, flags);
}

using JobsMessage = std::unique_ptr<job_info_msg_t, void (*)(job_info_msg_t*)>;

/// Null if the filter names a job that the controller does not know.
JobsMessage fetch_jobs(const JobFilter& filter) {
  job_info_msg_t* loaded = nullptr;
  errno = 0;
  const int result = load(filter, &loaded);
  const bool has_failed = result != SLURM_SUCCESS || loaded == nullptr;
  const bool is_unknown = has_failed && filter.id && cause_of(result) == ESLURM_INVALID_JOB_ID;
  if (has_failed && !is_unknown) throw Error("cannot load the jobs: {}", last_failure());
  return {has_failed ? nullptr : loaded,
          filter.is_last_question ? [](job_info_msg_t*) {} : slurm_free_job_info_msg};
}

void visit_jobs(const job_info_msg_t& message, const JobFilter& filter, const JobVisitor& visit) {
  const UnixTime now = unix_time();
  for (const job_info_t& job : std::span(message.job_array, message.record_count)) {
    if (!filter.id && is_on_a_sibling(job)) continue;
    JobRecord record = to_record(job, now);
    if (filter.id && !record.narrow_to(*filter.id)) continue;
    if (filter.wants_cpus_by_node && record.holds_nodes()) record.cpus_by_node = cpus_by_node(job);
    if (filter.wants_request) record.request = std::make_shared<JobSpec>(request_of(job));
    visit(record);
  }
}

}  // namespace

void for_each_job(const JobFilter& filter, const JobVisitor& visit) {
  if (const JobsMessage message = fetch_jobs(filter)) visit_jobs(*message, filter, visit);
}

Queue load_queue() {
  return [message = std::shared_ptr(fetch_jobs({}))](JobDetail detail, const JobVisitor& visit) {
    visit_jobs(*message, {.wants_request = detail == JobDetail::with_request}, visit);
  };
}

std::vector<JobRecord> load_jobs(const JobFilter& filter) {
  std::vector<JobRecord> records;
  for_each_job(filter, [&](JobRecord& record) { records.push_back(std::move(record)); });
  return records;
}

bool knows_sluids() { return STEWARD_SLURM_FROM(26, 5); }

std::optional<JobRecord> load_job_by_sluid([[maybe_unused]] uint64_t sluid) {
#if STEWARD_SLURM_FROM(26, 5)
  slurm_step_id_t wanted = job_reference(NO_VAL);
  wanted.sluid = sluid;
  job_info_msg_t* loaded = nullptr;
  errno = 0;
  if (const int result = (slurm_load_job)(&loaded, wanted, kShowAll);
      result != SLURM_SUCCESS || loaded == nullptr) {
    if (cause_of(result) == ESLURM_INVALID_JOB_ID || cause_of(result) == ESLURM_INVALID_SLUID)
      return std::nullopt;
    throw Error("cannot load the job: {}", last_failure());
  }
  const std::unique_ptr<job_info_msg_t, void (*)(job_info_msg_t*)> owner(loaded,
                                                                         slurm_free_job_info_msg);
  for (const job_info_t& job : std::span(loaded->job_array, loaded->record_count)) {
    if (job.step_id.sluid == sluid) return to_record(job, unix_time());
  }
#endif
  return std::nullopt;
}

}  // namespace steward::slurm
