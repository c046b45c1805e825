#pragma once

#include <mutex>

#include "billing/balances.h"

namespace steward::billing {

/// Works out from the controller's queue what each account has left.
class Forecaster {
 public:
  explicit Forecaster(std::string folder) : folder_(std::move(folder)) {}

  /// Reads the queue, unless no account has a grant. For one thread.
  Budget round(const Settings& settings);

  struct Forecast {
    UnixTime time = 0;  ///< 0 before the first round.
    Claims claims;
  };
  /// From any thread.
  std::shared_ptr<const Forecast> latest() const;

 private:
  std::string folder_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Forecast> latest_ = std::make_shared<Forecast>();
};

}  // namespace steward::billing
