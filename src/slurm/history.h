#pragma once

#include <memory>

#include "model/job_record.h"

namespace steward::slurm {

/// Jobs with their steps from slurmdbd, for one thread. Each call is one query, and throws if it
/// fails. Every run is given, and every job that has had the id.
class History {
 public:
  History();

  std::vector<JobRecord> of_job(const JobId& id);
  std::vector<JobRecord> of_user(uint32_t uid, UnixTime since);

 private:
  struct Query;
  std::vector<JobRecord> ask(Query& query);

  std::shared_ptr<void> connection_;
};

/// Adds what the steps of a running job have used so far, and any step that it lacks. Throws if the
/// nodes do not tell, as they do only for the job's owner and for root.
void add_live_usage(JobRecord& job);

}  // namespace steward::slurm
