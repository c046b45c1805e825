#pragma once

#include <mutex>

#include "core/store/storage.h"
#include "server/portal/overview/graphs.h"

namespace steward::portal {

/// Computed from the readings and not from the points, so the step of a period does not affect it.
struct SeriesSummary {
  double last = 0;
  double least = 0;
  double mean = 0;  ///< Weighted by time.
  double most = 0;
};

struct Curves {
  UnixTime first = 0;
  int64_t step = 0;
  /// For each point, whether anything was recorded.
  std::vector<bool> is_known;
  std::map<std::string, std::vector<double>> series;
  std::map<std::string, SeriesSummary> summaries;
};

/// Keeps the mean, minimum and maximum at the step of each period, for the length of that period.
/// Any thread may call it.
class History {
 public:
  /// Throws if the storage has a history that this release cannot read.
  History(Storage& storage, Milliseconds interval);

  void record(const metrics::Snapshot& snapshot, UnixTime time);
  Curves read(std::string_view graph, const Period& period, UnixTime now);

 private:
  std::shared_ptr<StoreWriter> writer_;
  std::map<std::string_view, UnixTime> last_recorded_;  ///< Used only while writing.
  std::mutex reading_;
  std::unique_ptr<Store> reader_;
};

}  // namespace steward::portal
