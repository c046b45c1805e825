#pragma once

#include "core/model/job_history.h"
#include "server/client/usage_queries.h"
#include "slurm/client/history.h"

namespace steward::jobinfo {

/// What stewardd has recorded and measured of jobs. If it fails once, it is not asked again.
class RecordedJobs {
 public:
  /// All the runs that had ended by `until`.
  struct Records {
    std::vector<JobRecord> whole;
    std::vector<slurm::History::Wanted> to_ask_for;  ///< Only slurmdbd has these in full.
    UnixTime until = 0;
  };
  /// Nullopt if stewardd may lack some runs, or if they are too few to save time.
  std::optional<Records> of_array(uint32_t id);
  std::optional<Records> of_user(uint32_t uid, UnixTime since);

  /// Gives the jobs, all of one user, their measurements.
  void fill_in(JobHistories& jobs, bool wants_series);

  /// Why a run has no measurement. Empty if the site does not measure.
  std::string why_not_measured() const;

 private:
  usage::RunPage ask(const usage::RunQuery& query);
  std::optional<Records> take_records(const usage::RunQuery& query);

  bool has_read_settings_ = false;
  bool is_expected_ = false;
  bool shows_all_ = false;  ///< Whether the jobs of fill_in() are this user's to see.
  std::optional<http::Client> stewardd_;
  std::string failure_;
  /// The runs from the last call of take_records(), for their measurements.
  std::vector<usage::RunPage::Run> runs_;
};

}  // namespace steward::jobinfo
