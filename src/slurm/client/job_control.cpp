#include "slurm/client/job_control.h"

#include <csignal>
#include <thread>

#include "core/base/duration.h"
#include "slurm/api/calls.h"

namespace steward::slurm {
namespace {

/// For a call that returns one result for each task of an array, if the results differ. Finished
/// tasks and gaps in a range count as failures only if there are no other tasks.
template <class Call>
int cause_for_all(const Call& call) {
  job_array_resp_msg_t* answer = nullptr;
  const int cause = cause_of(call(&answer));
  if (answer == nullptr) return cause;
  std::vector<int> causes(answer->error_code, answer->error_code + answer->job_array_count);
  slurm_free_job_array_resp(answer);
  const auto severity = [](int each) {
    if (each == SLURM_SUCCESS) return 1;
    const bool is_absent =
        each == ESLURM_JOB_FINISHED || each == ESLURM_ALREADY_DONE || each == ESLURM_INVALID_JOB_ID;
    return is_absent ? 0 : 2;
  };
  return causes.empty() ? cause : std::ranges::max(causes, {}, severity);
}

/// Retries while the job is changing state or a submit plugin is not ready.
template <class Attempt>
void call_with_retries(const Attempt& attempt) {
  int cause = attempt();
  for (int tries = 1; tries < 4 && (cause == ESLURM_TRANSITION_STATE_NO_UPDATE || cause == EAGAIN);
       ++tries) {
    std::this_thread::sleep_for(Milliseconds(500) * tries);
    cause = attempt();
  }
  if (cause != SLURM_SUCCESS) throw Error("{}", slurm_strerror(cause));
}

char* data_or_null(Text& text) { return text ? text->data() : nullptr; }

}  // namespace

void change_job(const JobId& id, const JobChange& change) {
  std::string text = id.text();
  JobChange copy = change;
  job_desc_msg_t job;
  slurm_init_job_desc_msg(&job);
  job.job_id_str = text.data();
  job.name = data_or_null(copy.name);
  job.std_out = data_or_null(copy.output_path);
  if (change.as_uid) job.user_id = *change.as_uid;
  if (change.may_requeue) job.requeue = *change.may_requeue ? 1 : 0;
  if (change.hold) {
    job.priority = change.hold == Hold::none ? INFINITE : 0;
    if (change.hold != Hold::none)
      job.alloc_sid = change.hold == Hold::user ? ALLOC_SID_USER_HOLD : 0;
  }
  call_with_retries([&] {
    return cause_for_all([&](job_array_resp_msg_t** out) { return slurm_update_job2(&job, out); });
  });
}

void kill_job(const JobId& id) {
  call_with_retries(
      [&] { return cause_of(slurm_kill_job2(id.text().c_str(), SIGKILL, 0, nullptr)); });
}

void rerun_job(const JobId& id) {
  if (id.component) throw Error("a heterogeneous job can be requeued only as a whole");
  std::string text = id.text();
  call_with_retries([&] {
    return cause_for_all(
        [&](job_array_resp_msg_t** out) { return slurm_requeue2(text.data(), 0, out); });
  });
}

}  // namespace steward::slurm
