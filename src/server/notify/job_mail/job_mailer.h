#pragma once

#include <future>

#include "core/base/time_source.h"
#include "server/notify/job_mail/job_notice.h"
#include "slurm/client/client.h"

namespace steward::notify {

/// jobinfo's report: one table for a whole array, or else one for each job. `nodes` may be empty,
/// and so is `currency` at a site without billing.
using JobReporter = std::function<std::vector<Facts>(JobHistories jobs, bool is_whole_array,
                                                     const std::vector<NodeRecord>& nodes,
                                                     const std::string& currency)>;

/// Moves steward-mail's events from the spools into the outbox. It asks slurmdbd about many jobs at
/// once, and waits a while for their last steps, their charges and the agents' last reports.
class JobMailer {
 public:
  struct Sources {
    Strings spools;
    JobReporter report;
    /// Gives one user's jobs their costs, and returns the currency. Null without billing.
    std::function<std::string(JobHistories&)> add_costs;
    /// The same for what steward-agent has measured. Null without `usage`.
    std::function<void(JobHistories&)> add_measurements;
    /// How long the agents' last reports take after a job's last step. Null without `usage`.
    std::function<Milliseconds()> delay_of_measurements;
  };

  JobMailer(Sources sources, StoreWriter& writer, slurm::Client& slurm, const TimeSource& time)
      : sources_(std::move(sources)), writer_(writer), slurm_(slurm), time_(time) {}

  /// If a spool, slurmdbd or the store fails, it does what it can, and then throws. No event is
  /// posted twice.
  void round(const Settings& settings);

 private:
  struct Pending {
    std::string path;
    JobEvent event;
    bool is_overdue = false;
    std::optional<Notice> notice;  ///< Nullopt until it is ready.
    UnixTime last_end = 0;         ///< Of its runs, if it has a report.

    /// Slurm may report one event of an array several times. Empty for any other job.
    std::string array_event() const;
  };
  using Records = std::vector<JobRecord>;

  bool is_too_old(const JobEvent& event) const;
  bool are_measured(const JobHistories& jobs) const;
  std::vector<Pending> read_new(std::span<const std::string> paths);
  void mail(std::span<const std::string> paths, const Settings& settings);
  Records query(std::vector<JobId> ids, Milliseconds timeout);
  void add_reports(std::vector<Pending>& all, Milliseconds timeout);
  void post_ready(const std::vector<Pending>& all, const Settings& settings);
  bool remove(const std::string& path);

  Sources sources_;
  StoreWriter& writer_;
  slurm::Client& slurm_;
  const TimeSource& time_;
  UnixTime started_ = time_.now();
  Clock::time_point steady_start_ = time_.steady();
  UnixTime last_cleanup_ = 0;
  std::future<Records> answer_;  ///< Valid between queries if slurmdbd hangs.
  // The failures of this round.
  std::string slurmdbd_error_;
  std::string spool_error_;
};

}  // namespace steward::notify
