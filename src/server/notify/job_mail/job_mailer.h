#pragma once

#include "core/base/log.h"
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
/// once, and waits a while for their last steps and their charges.
class JobMailer {
 public:
  struct Sources {
    Strings spools;
    JobReporter report;
    /// Gives one user's jobs their costs, and returns the currency. Null without billing.
    std::function<std::string(JobHistories&)> add_costs;
  };

  JobMailer(Sources sources, StoreWriter& writer, slurm::Client& slurm, const TimeSource& time)
      : sources_(std::move(sources)), writer_(writer), slurm_(slurm), time_(time) {}

  /// Throws if a spool or the store fails. No event is lost or posted twice.
  void round(const Settings& settings);

 private:
  struct Pending {
    std::string path;
    JobEvent event;
    std::optional<Notice> notice;  ///< Nullopt until it is ready.
    bool is_overdue = false;
  };

  void mail(std::span<const std::string> paths, const Settings& settings);
  void add_reports(const std::vector<Pending*>& all);
  void post_and_remove(const std::vector<Pending>& all, const Settings& settings);

  Sources sources_;
  StoreWriter& writer_;
  slurm::Client& slurm_;
  const TimeSource& time_;
  UnixTime last_cleanup_ = 0;
  log::RepeatedError report_error_;
};

}  // namespace steward::notify
