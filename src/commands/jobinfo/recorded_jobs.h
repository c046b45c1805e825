#pragma once

#include "core/model/job_history.h"
#include "server/client/usage_queries.h"
#include "slurm/client/history.h"

namespace steward::jobinfo {

/// What stewardd has recorded and measured of jobs. If it fails once, it is not asked again.
class RecordedJobs {
 public:
  using Records = std::vector<JobRecord>;
  /// Gives slurmdbd's records of the same jobs that had not ended by that time.
  using AskSince = std::function<Records(UnixTime)>;

  /// All records of an array or a user, for which slurmdbd is asked only about the latest. Nullopt
  /// if stewardd may lack some, or if they are too few to save time.
  std::optional<Records> find(usage::RunQuery query, slurm::History& history,
                              const AskSince& ask_since);

  /// Gives the jobs, all of one user, their measurements.
  void fill_in(JobHistories& jobs, bool wants_series);

  /// Why a run has no measurement. Empty if the site does not measure.
  std::string why_not_measured() const;

 private:
  usage::RunPage ask(const usage::RunQuery& query);
  void give_up(const Error& error);

  bool has_read_settings_ = false;
  bool is_expected_ = false;
  bool shows_all_ = false;  ///< Whether the jobs of fill_in() are this user's to see.
  std::optional<http::Client> stewardd_;
  std::string failure_;
  /// From the last call of find(), for their measurements.
  std::vector<usage::RunPage::Run> runs_;
};

}  // namespace steward::jobinfo
