#pragma once

#include "core/model/job_record.h"
#include "node/gate/job.h"

namespace steward::node {

/// What a node asks Slurm before it cleans up after a job. Each query throws if it gets no answer.
class SlurmQueries {
 public:
  virtual ~SlurmQueries() = default;

  /// Whether a slurmstepd of the job runs on this host. This query needs no controller.
  virtual bool has_local_step(uint32_t job_id) const = 0;
  /// Nullopt if the controller does not know the job.
  virtual std::optional<JobRecord> find_job(uint32_t job_id) const = 0;
  virtual bool has_failed(uint32_t job_id) const = 0;
  virtual bool is_unreachable(const std::string& node) const = 0;

  /// Whether this run of the job is over on its node, and no node is still in the job's epilog.
  bool has_ended(const Job& job) const;
};

const SlurmQueries& real_slurm();

}  // namespace steward::node
