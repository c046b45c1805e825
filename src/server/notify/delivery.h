#pragma once

#include "core/os/worker.h"
#include "server/feed/problems.h"
#include "server/notify/sender.h"
#include "server/notify/settings.h"

namespace steward::notify {

/// Sends the outbox's notices for one destination, on its own thread.
class Delivery {
 public:
  Delivery(Routes routes, Milliseconds interval, StoreWriter& writer, std::unique_ptr<Store> reader,
           feed::Problems& problems, const TimeSource& time);

  /// It takes effect after the message that is being sent, and this does not wait for that.
  void reconfigure(Routes routes, Milliseconds interval);

  static Routes routes_to(const Route& route);
  /// For a destination that steward.yaml no longer has. Its messages count as refused.
  static Routes routes_to_missing(const std::string& key);

 private:
  Milliseconds round();
  std::string refusal() const;

  const std::string key_;
  StoreWriter& writer_;
  const std::unique_ptr<Store> reader_;
  feed::Problems& problems_;
  const TimeSource& time_;
  std::mutex mutex_;  ///< For the next two.
  std::optional<Routes> new_routes_;
  Milliseconds interval_;
  std::optional<Sender> sender_;
  std::optional<Worker> worker_;
};

}  // namespace steward::notify
