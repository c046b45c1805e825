#include "server/metrics/exposition.h"

namespace steward::metrics {

std::string prometheus_text(const Snapshot& snapshot, bool has_exporter_names) {
  Exposition out;
  if (has_exporter_names) add_exporter_series(snapshot, out);
  add_steward_series(snapshot, out);
  return out.text();
}

}  // namespace steward::metrics
