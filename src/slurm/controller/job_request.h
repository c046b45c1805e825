#pragma once

#include <vector>

#include "core/model/job_fields.h"
#include "core/model/request.h"
#include "slurm/lua/fields.h"

// What slurmctld hands a job_submit plugin, as a Request.
namespace steward::slurm {

void read_submission(const job_desc_msg_t& job, uint32_t sender, Request& request);

struct ClientIdentity {
  std::string name;
  Strings groups;  ///< The primary one first.
};

/// The owner of a new job, if Slurm takes identities from its clients (`use_client_ids`).
std::optional<ClientIdentity> client_identity(const job_desc_msg_t& job);

/// Reads the changes, but not the job that they are for.
void read_update(const job_desc_msg_t& changes, uint32_t sender, Request& request);

/// Adds the job as it stands. Slurm reads two of its state files for this. Throws if it cannot.
void read_job_before(const job_desc_msg_t& changes, void* job_record, Request& request);
/// The same, given a descriptor made from the job.
void read_job_before(const job_desc_msg_t& changes, const job_desc_msg_t& job, uint32_t job_id,
                     JobKind kind, Request& request);

/// For an array or a heterogeneous job Slurm calls us once per record, each time with the same
/// descriptor. This takes our edits out of it again, so that each record sees what the user sent.
/// Slurm's job lock keeps updates apart, so one of these serves them all.
class UpdateEdits {
 public:
  void undo(job_desc_msg_t& changes);
  void apply(job_desc_msg_t& changes, const JobSpec& sent, const Edit& edit);
  void apply(job_desc_msg_t& changes, const JobSpec& sent, const Assignment& assignment);

 private:
  using Restorer = std::function<void(job_desc_msg_t&)>;
  void remember(job_desc_msg_t& changes, Restorer restorer);

  std::vector<Restorer> restorers_;
};

/// The code that makes Slurm's clients print this refusal.
int error_code(Refusal refusal);

}  // namespace steward::slurm
