#pragma once

#include <atomic>

#include "base/worker.h"
#include "billing/follower.h"
#include "billing/office.h"
#include "billing/sender.h"

namespace steward::billing {

/// Billing in stewardd. slurmdbd, the controller and the broker each have a thread, so that one
/// that hangs holds up nothing else.
class StaffedOffice final : public Office {
 public:
  StaffedOffice(const std::string& folder, Settings settings);

  /// Throws, and changes nothing, if the ledger cannot go on under them.
  void reconfigure(Settings settings);

  std::shared_ptr<const Forecaster::Forecast> forecast() override { return forecaster_.latest(); }
  UnixTime catch_up() override;
  void tell_controller() override;
  Strings troubles() const override;

 private:
  Milliseconds follow();
  Milliseconds publish_budget();
  Milliseconds send();
  void note_whether_reporting(const Settings& settings);
  template <class Work>
  Milliseconds attempt(std::string_view task, const Work& work);
  void report(std::string_view task, const std::string& trouble);

  mutable std::mutex troubles_mutex_;
  std::map<std::string_view, std::string> troubles_;
  Follower follower_;
  Forecaster forecaster_;
  Sender sender_;
  std::shared_ptr<const Settings> sent_under_;
  std::atomic<bool> has_caught_up_ = false;
  std::optional<Worker> sending_;
  std::optional<Worker> forecasting_;
  std::optional<Worker> following_;
};

}  // namespace steward::billing
