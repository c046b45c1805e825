#pragma once

#include <memory>

#include "core/model/account_tree.h"
#include "core/model/job_record.h"
#include "core/model/job_run.h"
#include "core/model/money.h"
#include "core/model/node_record.h"
#include "core/model/scheduler_state.h"
#include "slurm/client/accounts.h"

namespace steward::slurm {

using UsageFactors = std::map<std::string, Factor, std::less<>>;

/// A connection to slurmdbd, for questions about this cluster from one thread. Each call throws if
/// it fails.
class Database {
 public:
  virtual ~Database() = default;

  /// Includes both times.
  virtual std::vector<JobRun> ended_between(UnixTime first, UnixTime last) = 0;
  /// Includes suspended runs.
  virtual std::vector<JobRun> running() = 0;
  /// Every run that has had one of these job ids.
  virtual std::vector<JobRun> runs_of(const std::vector<int64_t>& job_ids) = 0;
  /// The same for the jobs of these runs, with their steps. This is much slower.
  virtual std::vector<JobRecord> records_with_steps(const std::vector<JobRun>& runs) = 0;
  /// With steps. An id without a task selects a whole array, or all components of a job.
  virtual std::vector<JobRecord> records_of(const std::vector<JobId>& ids) = 0;

  /// Changes the record of the job's latest run.
  virtual void set_admin_comment(const JobRecord& job, std::string comment) = 0;

  /// Those that had not ended by that time. Slurm records a drain only once the node is idle.
  virtual std::vector<NodeOutage> outages_since(UnixTime time) = 0;

  virtual UsageFactors usage_factors() = 0;
  /// Those that AccountingStorageTRES lists, or has listed.
  virtual Strings gpu_types() = 0;
  virtual Strings accounts() = 0;
  /// Includes deleted accounts.
  virtual AccountTree account_tree() = 0;
  virtual UserRights rights_of(uint32_t uid) = 0;

  /// slurmdbd's PrivateData. From 26.05 slurmdbd does not report it, and usage counts as private.
  virtual Privacy privacy() = 0;
  /// Throws unless this process may see every job. Slurm leaves out the others with no error.
  virtual void require_all_jobs_visible() = 0;
};

std::unique_ptr<Database> connect_to_database();

}  // namespace steward::slurm
