#include "slurm/client/current_run.h"

#include <span>

#include "slurm/api/calls.h"
#include "slurm/api/installation.h"
#include "slurm/api/tres_text.h"

namespace steward::slurm {

JobRun load_current_run(uint32_t job_id) {
  const auto message = fetch(
      "job",
      [&](job_info_msg_t** out) { return slurm_load_job(out, job_reference(job_id), SHOW_ALL); },
      free_jobs);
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
            .billing = is_weighed
                           ? static_cast<int64_t>(job.billable_tres)
                           : static_cast<int64_t>(
                                 to_count(value_in(job.tres_alloc_str, "billing")).value_or(0)),
            .cluster = cluster_name()};
  }
  throw Error("the controller does not know job {}", job_id);
}

Factor load_usage_factor(const std::string& qos) {
  const TextList names({qos});
  const auto message =
      fetch_accounting("QOS", {.flags = ASSOC_MGR_INFO_FLAG_QOS, .qos_list = names.get()});
  for (const auto* found : items_as<slurmdb_qos_rec_t>(message->qos_list)) {
    if (to_text(found->name) == qos) return to_factor(found->usage_factor);
  }
  throw Error("the controller does not know QOS {}", qos);
}

}  // namespace steward::slurm
