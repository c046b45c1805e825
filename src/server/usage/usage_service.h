#pragma once

#include "core/store/storage.h"
#include "server/feed/feed.h"
#include "server/usage/idle_watch.h"
#include "server/usage/recorder.h"
#include "server/usage/waste_table.h"

namespace steward::usage {

/// The `usage` section inside stewardd. Any thread may call it.
class UsageService final : private feed::PollConsumer {
 public:
  UsageService(Storage& storage, Settings settings, Recorder::Billing billing, StoreWriter& outbox,
               feed::Feed& feed, feed::Problems& problems, slurm::Client& slurm,
               const TimeSource& time);

  void reconfigure(Settings settings);

  /// Takes an AgentBatch. Throws if the sender may not report for that node.
  void take_batch(const http::Signed& request);
  /// By this time after a job's last step has ended, each working agent has reported all of it.
  Milliseconds delay_of_last_reports() const;
  /// A serialized RunPage.
  std::string find_runs(const server::Visibility& visibility, const RunQuery& query) const;
  std::optional<uint32_t> owner_of_array(uint32_t array_id) const;
  WasteRanking rank(const server::Visibility& visibility, const WasteQuery& query) const;
  /// By job id and submit time, for those of the runs that were measured.
  WasteByRun waste_of(std::span<const JobRecord> runs) const;

 private:
  Milliseconds on_poll(feed::Poll& poll) override;
  Milliseconds maintain();
  void remove_old_data(const Settings& settings);
  void write_recent_uses(Store& store);
  AccountTree accounts() const;

  const Storage& storage_;
  const std::string currency_;
  StoreWriter& outbox_;
  feed::Feed& feed_;
  feed::Problems& problems_;
  const slurm::LocalSettings local_;
  const std::shared_ptr<StoreWriter> writer_;
  SharedState shared_;
  Recorder recorder_;
  IdleWatch idle_watch_;
  std::optional<Clock::time_point> nodes_loaded_;
  std::optional<Clock::time_point> last_upkeep_;  ///< The last one that succeeded.
  std::optional<Worker> maintaining_;
};

}  // namespace steward::usage
