#pragma once

#include "server/billing/charger.h"
#include "server/feed/feed.h"
#include "server/feed/problems.h"
#include "server/notify/sender.h"

namespace steward::billing {

/// Billing inside stewardd. It charges the runs and prices the queue that it gets from the feed.
/// The outbox and the check of the ledger's file each have their own thread.
class BillingService final : public Billing, private feed::PollConsumer {
 public:
  BillingService(Storage& storage, Settings settings, BudgetScope scope, feed::Feed& feed,
                 feed::Problems& problems, slurm::Client& slurm, const TimeSource& time);

  /// The currency must be the same. Throws, and changes nothing, if the ledger cannot be written.
  void reconfigure(Settings settings);

  /// For another consumer that writes to the ledger: it may have messages to send, or an error.
  void on_consumer_round(const std::string& name, const std::string& error);

  std::shared_ptr<const Forecaster::Forecast> forecast() override { return forecaster_.latest(); }
  UnixTime catch_up() override;
  void publish_balances() override;

  /// Includes those of the other users of `problems`.
  std::map<std::string, std::string> problems_by_task() const;
  /// The problems that anyone may see, so without the names of jobs, accounts or brokers.
  Strings public_problems() const;
  /// False while the balances cannot be updated, usually because the controller is down.
  bool is_controller_up() const { return !problems_by_task().contains("balances"); }

 private:
  Strings task_problems() const override;

  Milliseconds on_poll(feed::Poll& poll) override;
  void on_charger_round(const Charger::Outcome& outcome);
  void write_budget(const Budget& budget, feed::Poll& poll);
  Milliseconds send();
  Milliseconds check_ledger();
  void record_whether_reporting(const Settings& settings);

  feed::Feed& feed_;
  feed::Problems& problems_;
  BudgetScope scope_;
  Charger charger_;
  Forecaster forecaster_;
  feed::Pace pace_;
  bool has_followed_ = false;
  std::atomic<bool> has_caught_up_ = false;
  log::RepeatedError backup_error_;

  std::unique_ptr<Store> outbox_reader_;
  std::shared_ptr<const Settings> sender_settings_;
  std::optional<notify::Sender> sender_;

  std::optional<Worker> checking_;
  std::optional<Worker> sending_;
};

}  // namespace steward::billing
