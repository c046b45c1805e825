#pragma once

#include "server/billing/billing.h"
#include "server/metrics/collector.h"
#include "server/portal/outputs.h"

namespace steward::server {

/// Metrics and the dashboard in stewardd.
struct Monitoring {
  /// The office is null if the site has no billing.
  Monitoring(const std::string& directory, metrics::Settings settings, billing::Office* office);

  portal::Outputs outputs;
  metrics::Collector collector;
};

}  // namespace steward::server
