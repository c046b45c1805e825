#pragma once

#include "core/model/job_history.h"
#include "server/feed/run_consumer.h"
#include "server/usage/run_table.h"
#include "server/usage/shared_state.h"

namespace steward::usage {

/// Records each finished run: Slurm's record, its cost, and what the agents measured. It waits a
/// little for the agents. If a report comes later, the run is recorded again.
class Recorder final : public feed::RunConsumer {
 public:
  /// It is empty if the site has no billing.
  struct Billing {
    std::string currency;
    /// Gives each charged run its cost. The jobs are all of one user.
    std::function<void(JobHistories&)> add_costs;
    /// The ledger has every run that ended by this time.
    std::function<UnixTime()> followed;
  };

  Recorder(SharedState& shared, Billing billing, feed::Problems& problems);

  Milliseconds interval() const override { return shared_.settings.get()->batch_interval(); }
  Position begin_round(slurm::Database& database, UnixTime now) override;
  void on_runs(slurm::Database& database, const std::vector<JobRun>& runs) override;
  void end_round(std::optional<UnixTime> followed) override;
  void on_error(const std::string& error) override { problems_.set("usage", error); }

 private:
  struct Finished : RunToStore {
    std::vector<NodeReport> reports;
    std::string comment;
  };

  void record_late_reports(slurm::Database& database);
  /// Returns the ids of the jobs whose runs cannot be recorded yet.
  std::set<uint32_t> record(slurm::Database& database, const std::vector<JobRun>& runs);
  JobHistories load_with_costs(slurm::Database& database, const std::vector<JobRun>& runs) const;
  bool must_wait_for(const MeasuredRun& run);
  Finished finish(const MeasuredRun& run, const JobRun& accounted,
                  std::vector<NodeReport> reports) const;
  void write_comments(slurm::Database& database, const std::vector<Finished>& all);

  SharedState& shared_;
  const Billing billing_;
  feed::Problems& problems_;
  std::optional<Clock::time_point> accounts_loaded_;
  UnixTime now_ = 0;
  UnixTime due_ = 0;  ///< In this round, runs that ended by this time are recorded.
  UnixTime charged_until_ = 0;
  /// No run that ended by this time has been left out in this pass, which may take many rounds.
  UnixTime complete_until_ = INT64_MAX;
  log::RepeatedError comment_error_;
};

}  // namespace steward::usage
