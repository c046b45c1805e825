#pragma once

#include "billing/office.h"
#include "dashboard/outputs.h"
#include "metrics/collector.h"

namespace steward::tools {

/// Metrics and the dashboard in stewardd.
struct Monitoring {
  /// The office is null if the site has no billing.
  Monitoring(const std::string& folder, metrics::Settings settings, billing::Office* office);

  dashboard::Outputs outputs;
  metrics::Collector collector;
};

}  // namespace steward::tools
