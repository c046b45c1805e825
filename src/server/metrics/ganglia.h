#pragma once

#include "server/metrics/snapshot.h"

namespace steward::metrics {

struct GangliaMetric {
  std::string name;
  std::string value;
  std::string_view type;
  std::string_view units;
  std::string title;
  uint32_t lifetime = 0;  ///< Seconds; 0 is for ever.
};

/// The metrics of GenomeDK's Ganglia module, with its names.
std::vector<GangliaMetric> ganglia_metrics(const Snapshot& snapshot);

/// In gmond's XDR: what the metric is, and then its value.
std::array<std::string, 2> datagrams_for(const GangliaMetric& metric, std::string_view host,
                                         uint32_t longest_gap);

/// Throws if the address cannot be found or reached. gmond never answers.
void send_to_ganglia(const Address& address, const Snapshot& snapshot);

}  // namespace steward::metrics
