#pragma once

#include <functional>
#include <span>

#include "core/model/cluster.h"
#include "core/model/job_record.h"

namespace steward::slurm {

enum class JobState : uint8_t { waiting, started, ended, purged };

/// The jobs in slurmctld's memory, by id. Use it only inside while_locked(), or while Slurm waits
/// for a plugin's answer. Each function throws if this Slurm does not show what it needs.
class JobTable {
 public:
  /// For a thread of our own: holds Slurm's read locks while `work` runs.
  virtual void while_locked(const std::function<void()>& work) = 0;

  /// Changes when the controller has loaded all jobs from its state files again.
  virtual int64_t loaded_at() = 0;
  /// This walks the queue.
  virtual std::vector<uint32_t> all_ids() = 0;
  /// The id that the next new job, or the next task that leaves its array, will get.
  virtual uint32_t next_id() = 0;
  /// Visits those of the jobs that exist and have this owner, if one is given, with their
  /// `request`.
  virtual void read(std::span<const uint32_t> ids, std::optional<uint32_t> owner,
                    const std::function<void(const JobRecord&)>& visit) = 0;
  /// Much faster than read(). For the id of a whole array, only `purged` is reliable.
  virtual JobState state_of(uint32_t id) = 0;

  // Slurm releases its locks between the plugin's answer and the creation of a job, and never tells
  // the plugin what became of the request.

  /// Starts to track a job_desc_msg_t that the plugin accepts.
  virtual void track(void* descriptor) = 0;
  /// False once Slurm has created the job or has refused it. Safe after Slurm has freed it.
  virtual bool is_undecided(const void* descriptor) = 0;

  virtual std::shared_ptr<const Cluster> cluster() = 0;
  /// See Controller::account_lineage.
  virtual Strings account_lineage(const std::string& account) = 0;

 protected:
  ~JobTable() = default;
};

/// The jobs of the slurmctld that this runs in.
JobTable& this_job_table();

}  // namespace steward::slurm
