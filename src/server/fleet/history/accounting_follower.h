#pragma once

#include <atomic>
#include <mutex>

#include "core/store/store.h"
#include "server/feed/problems.h"
#include "server/feed/run_consumer.h"
#include "server/fleet/history/black_holes.h"

namespace steward::fleet {

/// Takes from slurmdbd the nodes' outages, the jobs that nodes have lost, and the black holes. It
/// may see a run twice, which adds no second event.
class AccountingFollower final : public feed::RunConsumer {
 public:
  AccountingFollower(StoreWriter& writer, feed::Problems& problems)
      : writer_(writer), problems_(problems) {}

  // Any thread may call these three.
  void set_interval(Milliseconds interval) { interval_ = interval; }
  void set_polled(UnixTime time) { polled_ = time; }
  /// The evidence for each node that was found since the previous call.
  std::map<std::string, std::string> take_black_holes();

  Milliseconds interval() const override { return interval_; }
  Position begin_round(slurm::Database& database, UnixTime now) override;
  void on_runs(slurm::Database& database, const std::vector<JobRun>& runs) override;
  void end_round(std::optional<UnixTime> followed) override;
  void on_error(const std::string& error) override;

 private:
  void follow_outages(slurm::Database& database);

  StoreWriter& writer_;
  feed::Problems& problems_;
  std::atomic<Milliseconds> interval_;
  std::atomic<UnixTime> polled_ = 0;
  UnixTime now_ = 0;
  int rounds_ = 0;
  BlackHoleFinder finder_;
  std::mutex mutex_;
  std::map<std::string, std::string> black_holes_;
};

}  // namespace steward::fleet
