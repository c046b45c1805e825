#pragma once

#include <atomic>

#include "core/base/log.h"
#include "core/os/worker.h"
#include "server/billing/billing.h"
#include "server/feed/follower.h"
#include "server/notify/sender.h"

namespace steward::billing {

/// Billing in stewardd. slurmdbd, the controller and the broker each have a thread, so that one
/// that hangs holds up nothing else.
class StaffedOffice final : public Office {
 public:
  StaffedOffice(const std::string& directory, Settings settings, BudgetScope scope);

  /// Throws, and changes nothing, if the ledger cannot go on under them.
  void reconfigure(Settings settings);

  std::shared_ptr<const Forecaster::Forecast> forecast() override { return forecaster_.latest(); }
  UnixTime catch_up() override;
  void tell_controller() override;
  Strings troubles() const override;
  /// The same for anyone who asks, so with no names of jobs, accounts or brokers.
  Strings public_troubles() const;
  bool does_controller_answer() const override;

 private:
  Milliseconds follow();
  Milliseconds publish_budget();
  void write_snapshot(const Budget& budget);
  Milliseconds send();
  Milliseconds check_ledger();
  std::map<std::string_view, std::string> troubles_by_task() const;
  void note_whether_reporting(const Settings& settings);
  template <class Work>
  Milliseconds attempt(std::string_view task, const Work& work);
  void report(std::string_view task, const std::string& trouble);

  mutable std::mutex troubles_mutex_;
  std::map<std::string_view, std::string> troubles_;
  std::map<std::string_view, Milliseconds> last_durations_;  ///< Under the same mutex.
  BudgetScope scope_;
  Follower follower_;
  Forecaster forecaster_;
  Sender sender_;
  std::shared_ptr<const Settings> sent_under_;
  bool has_followed_ = false;
  std::atomic<bool> has_caught_up_ = false;
  log::RepeatedError backup_complaint_;
  std::optional<Worker> checking_;
  std::optional<Worker> sending_;
  std::optional<Worker> forecasting_;
  std::optional<Worker> following_;
};

}  // namespace steward::billing
