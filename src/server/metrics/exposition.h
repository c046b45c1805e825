#pragma once

#include "core/base/exposition.h"
#include "server/metrics/snapshot.h"

// The cluster's series for Prometheus.
namespace steward::metrics {

/// A source that has failed has no series, because its last figures would look like new ones.
std::string prometheus_text(const Snapshot& snapshot, bool has_exporter_names);

/// The series of vpenso's prometheus-slurm-exporter, which existing Grafana boards use.
void add_exporter_series(const Snapshot& snapshot, Exposition& out);
void add_steward_series(const Snapshot& snapshot, Exposition& out);

}  // namespace steward::metrics
