#pragma once

#include <functional>

#include "core/model/job_record.h"

// What users' commands ask the controller, after start_client(). Each throws if that fails.
namespace steward::slurm {

struct JobFilter {
  std::optional<JobId> id;  ///< A job that the controller does not know is no failure.
  std::optional<uint32_t> uid;
  bool wants_cpus_by_node = false;
  /// The process is about to end, so a large queue need not be freed piece by piece.
  bool is_last_question = false;
};

/// Hidden partitions and lately ended jobs too. One at a time, as a large queue is large.
void for_each_job(const JobFilter& filter, const std::function<void(JobRecord&)>& visit);
std::vector<JobRecord> load_jobs(const JobFilter& filter);

/// From 26.05 on, a job can be asked for by its SLUID.
bool knows_sluids();
std::optional<JobRecord> load_job_by_sluid(uint64_t sluid);

}  // namespace steward::slurm
