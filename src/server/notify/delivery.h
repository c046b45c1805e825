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
  ~Delivery();
  Delivery(const Delivery&) = delete;
  Delivery& operator=(const Delivery&) = delete;

  static Routes routes_to(const Route& route);
  /// For a destination that steward.yaml no longer has. Its messages count as refused.
  static Routes routes_to_missing(const std::string& key);

 private:
  Milliseconds round();
  std::string refusal() const;

  const std::string key_;
  const Milliseconds interval_;
  const std::unique_ptr<Store> reader_;
  feed::Problems& problems_;
  Sender sender_;
  std::optional<Worker> worker_;
};

}  // namespace steward::notify
