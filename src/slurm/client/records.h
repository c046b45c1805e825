#pragma once

#include <functional>

#include "core/model/job_record.h"

// Questions to the controller about jobs, after start_client(). Each throws if it fails.
namespace steward::slurm {

struct JobFilter {
  std::optional<JobId> id;  ///< An unknown job gives no record, and no error.
  std::optional<uint32_t> uid;
  bool wants_cpus_by_node = false;
  /// The process is about to end, so a large queue need not be freed piece by piece.
  bool is_last_question = false;
  bool wants_request = false;
};

using JobVisitor = std::function<void(JobRecord&)>;

/// Includes hidden partitions, and jobs that have just ended. The records are made one at a time,
/// because a large queue would need too much memory.
void for_each_job(const JobFilter& filter, const JobVisitor& visit);
std::vector<JobRecord> load_jobs(const JobFilter& filter);

enum class JobDetail : uint8_t { basic, with_request };
/// Visits every job of one answer from the controller. Any thread may call it, any number of times.
using Queue = std::function<void(JobDetail, const JobVisitor&)>;
Queue load_queue();

/// From 26.05 on, a job can be asked for by its SLUID.
bool knows_sluids();
std::optional<JobRecord> load_job_by_sluid(uint64_t sluid);

}  // namespace steward::slurm
