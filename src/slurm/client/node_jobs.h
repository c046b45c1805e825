#pragma once

#include "core/model/job_record.h"

// RPCs about one job, mostly for the prolog and the epilog. Each throws if it fails. A job id here
// means one task of an array, and never the whole array.
namespace steward::slurm {

/// The job, followed by the other components if it leads a heterogeneous job. Empty if the
/// controller does not know the job.
std::vector<JobRecord> load_job_components(uint32_t job_id);

/// Whether any node of the job is still in its prolog. Slurm knows this only with
/// PrologFlags=Alloc.
inline bool awaits_prolog(const JobRecord& job) { return job.reason == "Prolog"; }

/// Whether the job failed in any way, such as a timeout. A cancelled job has not failed. JobRecord
/// cannot tell this during an epilog, because its state is then COMPLETING.
bool has_job_failed(uint32_t job_id);

/// The facts that slurmd does not always give to a prolog.
struct Allocation {
  std::string qos;
  bool is_exclusive = false;
  std::string gres;  ///< On this node, such as `gpu:a100:2(IDX:0-1)`.
};
Allocation load_allocation(uint32_t job_id, const std::string& node);

/// Does not revive a job that has ended, for example because its user has just cancelled it.
void requeue_if_running(uint32_t job_id);
// These two change only one component of a heterogeneous job.
void allow_requeue(uint32_t job_id, bool is_allowed);
void set_admin_comment(uint32_t job_id, std::string comment);
/// Shows the message to the job's user. It is not an error if the job has already ended.
void cancel_job(const JobRecord& job, std::string message);

}  // namespace steward::slurm
