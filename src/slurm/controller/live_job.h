#pragma once

#include "slurm/lua/job_desc.h"

namespace steward::slurm {

struct ClientIdentity {
  std::string name;
  Strings groups;  ///< The primary group is first.
};

/// What slurmctld passes to a job_submit plugin, for code that does not include Slurm's headers.
class LiveJob {
 public:
  /// `descriptor` is a job_desc_msg_t. In an update it has the changes, and `record` is the job.
  explicit LiveJob(void* descriptor, void* record = nullptr)
      : descriptor_(descriptor), record_(record) {}

  void read_submission(uint32_t sender, Request& request) const;
  /// The owner of a new job, if Slurm takes identities from its clients (`use_client_ids`).
  std::optional<ClientIdentity> client_identity() const;

  /// Reads the changes, but not the job that they are for.
  ///
  /// For an array or a heterogeneous job, Slurm calls the plugin once per record with the same
  /// descriptor. So this first undoes our edits, and each record sees what the user sent.
  void read_update(uint32_t sender, Request& request) const;
  /// Adds the job as it is now. Slurm reads two of its state files for this. Throws if it cannot.
  /// Returns how many tasks of an array the update changes, or 1.
  uint64_t read_job_before(Request& request) const;
  /// The job that an update is for. A new job has 0, unless the request chooses its id.
  uint32_t id() const;
  void* descriptor() const { return descriptor_; }
  bool is_release() const;

  JobSpec spec() const;
  LiveRequest for_scripts() const { return {descriptor_, &this_controller()}; }

  void apply(const Request& request, const Edit& edit) const;
  void apply(const Request& request, const Assignment& assignment) const;

 private:
  void* descriptor_;
  void* record_;
};

/// The code that makes Slurm's clients print this refusal.
int error_code(Refusal refusal);

}  // namespace steward::slurm
