#pragma once

#include "core/base/log.h"
#include "server/feed/run_consumer.h"
#include "server/portal/portal_store.h"

namespace steward::portal {

/// Copies the runs that end from Slurm's accounting, while the portal is in use.
class JobFollower final : public feed::RunConsumer {
 public:
  explicit JobFollower(PortalStore& store) : store_(store) {}

  /// Any thread may call this.
  void configure(Milliseconds interval, Milliseconds keep) {
    interval_ = interval;
    keep_ = keep;
  }

  /// The table has every run that ended from `earliest` to `followed`.
  static Position read_position(Store& store);

  Milliseconds interval() const override;
  bool wants_runs() const override { return store_.is_in_use(); }
  Position begin_round(slurm::Database& database, UnixTime now) override;
  void on_runs(slurm::Database& database, const std::vector<JobRun>& runs) override;
  std::set<RunKey> open_runs() override { return open_; }
  void on_missing(const std::set<RunKey>& runs) override;
  void end_round(std::optional<UnixTime> followed) override;
  void on_error(const std::string& error) override;

 private:
  PortalStore& store_;
  std::atomic<Milliseconds> interval_{std::chrono::seconds(30)};
  std::atomic<Milliseconds> keep_;
  std::set<RunKey> open_;
  UnixTime previous_position_ = 0;
  bool sees_all_jobs_ = false;
  log::RepeatedError error_;
};

}  // namespace steward::portal
