#pragma once

#include <map>

#include "core/model/job_record.h"

namespace steward::metrics {

/// Each task of an array is a job.
struct JobCounts {
  uint64_t running = 0;
  uint64_t suspended = 0;
  uint64_t completing = 0;
  uint64_t eligible = 0;  ///< Pending, and allowed to start.
  uint64_t on_hold = 0;   ///< Pending, but held, dependent or deferred.
  uint64_t cpus = 0;      ///< This and `gpus` count running jobs.
  uint64_t gpus = 0;

  uint64_t pending() const { return eligible + on_hold; }
};

/// The controller's jobs, added up.
struct QueueSummary {
  struct Partition {
    JobCounts jobs;
    int64_t longest_wait = 0;  ///< Seconds since an eligible job became eligible.
    /// The median wait of the jobs that started in the last hour.
    std::optional<int64_t> typical_wait;
  };

  JobCounts all;
  uint64_t dependent = 0;
  std::map<std::string, uint64_t> by_state;   ///< By Slurm's name for the state.
  std::map<std::string, uint64_t> by_reason;  ///< Pending jobs, by cause_of_wait.
  uint64_t users_running = 0;
  uint64_t users_suspended = 0;
  uint64_t users_eligible = 0;
  uint64_t users_on_hold = 0;
  std::map<std::string, JobCounts> by_user;
  std::map<std::string, JobCounts> by_account;
  /// A job that waits in several partitions counts in each.
  std::map<std::string, Partition, std::less<>> by_partition;
};

class QueueCounter {
 public:
  explicit QueueCounter(UnixTime now) : now_(now) {}

  void add(const JobRecord& job);
  QueueSummary finish(const std::string& (*name_of)(uint32_t uid)) &&;

 private:
  UnixTime now_;
  QueueSummary summary_;
  std::map<uint32_t, JobCounts> by_uid_;
  std::map<std::string, std::vector<int64_t>> waits_;
};

}  // namespace steward::metrics
