#pragma once

#include "core/http/server.h"
#include "node/usage/job_meter.h"

namespace steward::agent {

/// The running jobs for Prometheus, under the names of jobstats' two exporters.
std::string jobstats_series(const std::map<uint32_t, usage::JobMeter>& meters);

/// Serves the latest text at /metrics.
class Exporter {
 public:
  /// Throws if the port is in use.
  explicit Exporter(Address address);

  void publish(std::string text);

 private:
  std::mutex mutex_;
  std::shared_ptr<const std::string> text_ = std::make_shared<std::string>();
  http::Server server_;
};

}  // namespace steward::agent
