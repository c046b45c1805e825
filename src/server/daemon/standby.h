#pragma once

#include "core/base/log.h"
#include "core/http/server.h"
#include "core/store/lease.h"
#include "server/notify/alerts/alert.h"

namespace steward::server {

/// A stewardd that waits for the lease of its cluster, and tells every client so.
class Standby {
 public:
  Standby(DatabaseLogin login, std::string cluster, http::Server::Options http,
          notify::Settings notify);

  /// Null until this process has the lease.
  std::shared_ptr<Lease> lease() const;
  void reconfigure(notify::Settings notify);

 private:
  Milliseconds try_to_lead();
  notify::Settings notify_settings() const;
  void set_state(const std::string& state, log::Level level);

  const DatabaseLogin login_;
  const std::string cluster_;
  notify::OutageAlert outage_alert_{cluster_, system_time()};
  std::shared_ptr<Lease> candidate_;

  mutable std::mutex mutex_;
  notify::Settings notify_;
  std::shared_ptr<Lease> acquired_;
  std::string state_ = "this stewardd is starting";

  std::optional<http::Server> server_;
  std::optional<Worker> trying_;
};

}  // namespace steward::server
