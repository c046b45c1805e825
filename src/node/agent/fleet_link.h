#pragma once

#include "core/config/fleet_section.h"
#include "core/http/client.h"
#include "core/os/worker.h"
#include "node/agent/orders.h"
#include "node/health/event_spool.h"

namespace steward::agent {

/// Sends the node's events to stewardd, and fetches its orders. Any thread may call this.
class FleetLink {
 public:
  struct Options {
    FleetAgentSettings settings;
    http::Client stewardd;
    bool has_checks;
  };

  /// `on_order` is told before each order starts, and when there is no order any more.
  FleetLink(const ThisNode& node, std::function<void(bool has_order)> on_order);

  /// Nullopt switches it off.
  void configure(std::optional<Options> options);

 private:
  Milliseconds round();
  void report(const Options& options);

  const std::string node_;
  const std::function<void(bool)> on_order_;
  const health::EventSpool events_;
  const Orders orders_;
  std::mutex mutex_;
  std::optional<Options> options_;
  uint64_t order_ = 0;
  std::optional<std::string> last_error_;
  Worker worker_;
};

}  // namespace steward::agent
