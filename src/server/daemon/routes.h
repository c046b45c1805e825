#pragma once

#include "core/http/server.h"
#include "server/billing/billing_service.h"
#include "server/portal/portal.h"

namespace steward::server {

/// For the commands and the agents. A pointer is null if its feature is off.
void add_signed_routes(http::Server& server, billing::BillingService* billing,
                       usage::UsageService* usage, fleet::FleetService* fleet,
                       portal::Portal& portal, decisions::RejectionIndex& rejections);

/// For browsers and for monitoring.
struct Pages {
  portal::Portal& portal;
  std::function<Strings()> public_problems;
  bool has_metrics;
  bool has_port_for_metrics;

  void add_to(http::Server& server) const;
  /// Only /metrics and /healthz.
  void add_monitoring_to(http::Server& server) const;
};

}  // namespace steward::server
