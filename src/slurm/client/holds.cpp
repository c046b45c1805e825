#include "slurm/client/holds.h"

#include <csignal>

#include "slurm/api/calls.h"

namespace steward::slurm {
namespace {

bool has_worked(int cause) {
  switch (cause) {
    case SLURM_SUCCESS: return true;
#if !STEWARD_SLURM_FROM(24, 11)
    case ESLURM_JOB_SETTING_DB_INX:
#endif
    case ESLURM_ALREADY_DONE:
    case ESLURM_INVALID_JOB_ID:
    case ESLURM_JOB_FINISHED:
    case ESLURM_TRANSITION_STATE_NO_UPDATE: return false;
    default: throw Error("{}", slurm_strerror(cause));
  }
}

}  // namespace

bool change_hold(std::string job, HoldChange change, std::string admin_comment) {
  job_desc_msg_t update;
  slurm_init_job_desc_msg(&update);
  update.job_id_str = job.data();
  update.admin_comment = admin_comment.data();
  if (change == HoldChange::release) update.priority = INFINITE;
  if (change == HoldChange::hold) update.priority = update.alloc_sid = 0;
  job_array_resp_msg_t* answer = nullptr;
  int cause = cause_of(slurm_update_job2(&update, &answer));
  if (answer != nullptr) {
    if (answer->job_array_count > 0) cause = static_cast<int>(answer->error_code[0]);
    slurm_free_job_array_resp(answer);
  }
  return has_worked(cause);
}

bool cancel_cron_job(const std::string& job) {
#ifdef KILL_CRON
  constexpr uint16_t kFlags = KILL_CRON;
#else
  constexpr uint16_t kFlags = 0;
#endif
  return has_worked(cause_of(slurm_kill_job2(job.c_str(), SIGKILL, kFlags, nullptr)));
}

}  // namespace steward::slurm
