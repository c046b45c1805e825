#include "slurm/client/node_jobs.h"

#include <csignal>
#include <span>

#include "slurm/api/calls.h"
#include "slurm/api/host_list.h"
#include "slurm/api/installation.h"
#include "slurm/client/records.h"

namespace steward::slurm {
namespace {

void require_job_call(int result) {
  if (result != SLURM_SUCCESS) throw Error("{}", slurm_strerror(cause_of(result)));
}

template <class Fill>
void update_one_job(uint32_t job_id, const Fill& fill) {
  start_client();
  job_desc_msg_t change;
  slurm_init_job_desc_msg(&change);
#if STEWARD_SLURM_FROM(25, 11)
  change.step_id.job_id = job_id;
#else
  change.job_id = job_id;
#endif
  fill(change);
  require_job_call(slurm_update_job(&change));
}

/// For fields that JobRecord lacks. Returns nullopt if the controller does not know the job.
template <class Result, class Read>
std::optional<Result> read_job_info(uint32_t job_id, uint16_t flags, const Read& read) {
  start_client();
  job_info_msg_t* loaded = nullptr;
  const int result = (slurm_load_job)(&loaded, job_reference(job_id), flags | kShowAll);
  if (cause_of(result) == ESLURM_INVALID_JOB_ID) return std::nullopt;
  require_job_call(result);
  const std::unique_ptr<job_info_msg_t, void (*)(job_info_msg_t*)> owner(loaded, free_jobs);
  for (const job_info_t& job : std::span(loaded->job_array, loaded->record_count)) {
    if (job_id_of(job) == job_id) return read(job);
  }
  return std::nullopt;
}

}  // namespace

std::vector<JobRecord> load_job_components(uint32_t job_id) {
  start_client();
  std::vector<JobRecord> jobs = load_jobs({.id = JobId{.number = job_id}});
  // One task of an array has the id of the whole array, and the answer then has every task.
  std::erase_if(jobs,
                [&](const JobRecord& job) { return job.id != job_id && job.het_id != job_id; });
  const auto own = std::ranges::find(jobs, job_id, &JobRecord::id);
  if (own == jobs.end()) return {};
  std::rotate(jobs.begin(), own, own + 1);
  return jobs;
}

bool has_job_failed(uint32_t job_id) {
  const auto has_failed = [](const job_info_t& job) {
    return (job.job_state & JOB_STATE_BASE) > JOB_CANCELLED;
  };
  return read_job_info<bool>(job_id, 0, has_failed).value_or(false);
}

Allocation load_allocation(uint32_t job_id, const std::string& node) {
  const auto found = read_job_info<Allocation>(job_id, SHOW_DETAIL, [&](const job_info_t& job) {
    const Strings nodes = expand_hosts(to_text(job.nodes));
    const auto index = static_cast<size_t>(std::ranges::find(nodes, node) - nodes.begin());
    return Allocation{
        .qos = to_text(job.qos),
        .is_exclusive = job.shared == JOB_SHARED_NONE,
        .gres = index < job.gres_detail_cnt ? to_text(job.gres_detail_str[index]) : ""};
  });
  if (!found) throw Error("the controller does not know the job");
  return *found;
}

void requeue_if_running(uint32_t job_id) {
  start_client();
  require_job_call((slurm_requeue)(job_reference(job_id), JOB_RUNNING));
}

void allow_requeue(uint32_t job_id, bool is_allowed) {
  update_one_job(job_id, [&](job_desc_msg_t& change) { change.requeue = is_allowed ? 1 : 0; });
}

void set_admin_comment(uint32_t job_id, std::string comment) {
  update_one_job(job_id, [&](job_desc_msg_t& change) { change.admin_comment = comment.data(); });
}

void cancel_job(const JobRecord& job, std::string message) {
  start_client();
  (slurm_notify_job)(job_reference(job.id), message.data());
  // One task of an array has the id of the whole array, and that id alone would cancel every task.
  const std::string id = job.array_id != 0 ? job.own_id().text() : std::to_string(job.id);
  const int result = slurm_kill_job2(id.c_str(), SIGKILL, 0, nullptr);
  if (cause_of(result) != ESLURM_ALREADY_DONE) require_job_call(result);
}

}  // namespace steward::slurm
