#pragma once

#include "commands/jobinfo/recorded_jobs.h"
#include "slurm/client/history.h"
#include "slurm/client/inventory.h"
#include "slurm/client/records.h"

namespace steward::jobinfo {

/// Queries the controller and slurmdbd in parallel, and works if only one of them answers. A daemon
/// that has failed is not queried again.
class Finder {
 public:
  /// With `recorded`, a large answer comes from stewardd, as far as it has the runs.
  explicit Finder(RecordedJobs* recorded = nullptr) : recorded_(recorded) {}

  /// Empty if there is no such job. Throws if a daemon that might know the job cannot be reached.
  JobHistories find(const JobId& id);
  JobHistories find(const Sluid& sluid);
  JobHistories of_user(uint32_t uid, UnixTime since);

  /// One message for each daemon that could not be reached.
  Strings warnings() const;

 private:
  using Query = std::function<std::vector<JobRecord>(slurm::History&)>;
  JobHistories find_matching(const slurm::JobFilter& filter, const Query& query);
  std::vector<JobRecord> query_accounting(const Query& query);
  std::vector<NodeRecord> nodes_of(const JobHistories& jobs);

  RecordedJobs* recorded_;
  std::optional<slurm::History> history_;
  std::optional<std::vector<NodeRecord>> all_nodes_;
  std::string accounting_failure_;
  std::string controller_failure_;
};

/// Computes each run's usage. With `is_live`, queries the nodes for the steps that are still
/// running.
void measure(JobHistories& jobs, const std::string& step, bool is_live);

}  // namespace steward::jobinfo
