#pragma once

#include "core/store/storage.h"
#include "server/access/identity.h"
#include "server/access/node_directory.h"
#include "server/feed/feed.h"
#include "server/fleet/history/accounting_follower.h"
#include "server/fleet/plan/plan.h"

namespace steward::fleet {

/// The `fleet` section inside stewardd. Any thread may call it.
class FleetService final : private feed::PollConsumer {
 public:
  FleetService(Storage& storage, Settings settings, StoreWriter& outbox, feed::Feed& feed,
               feed::Problems& problems, slurm::Client& slurm, const TimeSource& time);

  void reconfigure(Settings settings);

  // These two throw if the sender may not report for that node.
  /// Returns the id of the node's order, or 0.
  uint64_t take_report(const http::Signed& request);
  NodeOrder order_for(const http::Signed& request);

  /// The caller must be an operator, and for a change an administrator.
  FleetStatus control(const server::Identity& caller, FleetRequest request);
  std::unique_ptr<Store> reader() const;
  /// Throws for a name that neither Slurm nor the history has.
  void require_known(const std::string& node);

 private:
  struct Agent {
    Clock::time_point reported;
    std::optional<NodeOrder::Result> result;
  };

  Milliseconds on_poll(feed::Poll& poll) override;
  /// Returns true if a command has worked, so that the next step may be ready soon.
  bool act(const Inventory& inventory, Settings settings);
  Observation observe(const Inventory& inventory, const Settings& settings);
  void save(State state, std::span<const NodeEvent> events);
  void check_rollout(const server::Identity& caller, Rollout& rollout);
  bool is_reporting(const Agent& agent) const;
  FleetStatus status() const;
  Settings settings() const;
  std::optional<NodeOrder> order_of(const std::string& node) const;

  const Storage& storage_;
  StoreWriter& outbox_;
  feed::Feed& feed_;
  feed::Problems& problems_;
  const TimeSource& time_;
  const slurm::LocalSettings local_;
  const std::shared_ptr<StoreWriter> writer_;
  server::NodeDirectory nodes_;
  AccountingFollower follower_;
  std::atomic<bool> checks_address_;
  std::atomic<bool> lacks_reboot_ = false;

  std::mutex changing_;       ///< Held from the copy of `state_` until its change is stored.
  mutable std::mutex mutex_;  ///< For the next four.
  Settings settings_;
  State state_;  ///< As it is stored.
  std::map<std::string, Agent> agents_;
  std::map<std::string, std::string> errors_;  ///< Of the latest commands, by node.

  // For the thread that polls.
  std::optional<Clock::time_point> first_poll_;
  std::optional<Clock::time_point> last_round_;
};

}  // namespace steward::fleet
