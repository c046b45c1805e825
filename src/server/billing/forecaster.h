#pragma once

#include <mutex>

#include "server/billing/reruns.h"

namespace steward::billing {

/// Whether the policy enforces the budget rule on a job in the queue.
using BudgetScope = std::function<bool(const QueuedJob&, const Cluster&)>;

/// Works out from the controller's queue what each account has left.
class Forecaster {
 public:
  explicit Forecaster(std::string directory) : directory_(std::move(directory)) {}

  struct Result {
    Budget budget;
    std::vector<RerunAction> actions;  ///< The budget counts on these being carried out.
  };
  /// Reads the queue, unless no account has a grant. For one thread.
  Result round(const Settings& settings, const BudgetScope& scope);

  struct Forecast {
    UnixTime time = 0;  ///< 0 before the first round.
    Claims claims;
  };
  /// From any thread.
  std::shared_ptr<const Forecast> latest() const;

 private:
  std::string directory_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Forecast> latest_ = std::make_shared<Forecast>();
};

}  // namespace steward::billing
