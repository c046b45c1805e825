#pragma once

#include <mutex>

#include "core/base/time_source.h"
#include "slurm/client/client.h"

namespace steward::portal {

/// Asks slurmdbd for single jobs, one at a time, and keeps each answer for a while. So any number
/// of open pages are little work for slurmdbd. Any thread may call it.
class AccountingCache {
 public:
  using Records = std::shared_ptr<const std::vector<JobRecord>>;

  AccountingCache(slurm::Client& slurm, const TimeSource& time) : slurm_(slurm), time_(time) {}

  /// With steps. Throws if slurmdbd fails, or is still busy with another question.
  /// `interval` is that at which pages refresh.
  Records records_of(const JobId& id, Milliseconds interval);

 private:
  struct Answer {
    Records records;
    Clock::time_point expires;
  };
  Records known(const std::string& id);

  slurm::Client& slurm_;
  const TimeSource& time_;
  std::timed_mutex asking_;
  std::mutex mutex_;
  std::map<std::string, Answer> answers_;
};

}  // namespace steward::portal
