#pragma once

#include <mutex>

#include "core/store/sqlite.h"
#include "server/portal/graphs.h"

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
  /// Makes the file if there is none. Throws if it is not a history that this release can read.
  /// Version 1 counted readings, and is converted by taking them to be `interval` apart.
  History(const std::string& path, Milliseconds interval);

  void record(const metrics::Snapshot& snapshot, UnixTime time);
  Curves read(std::string_view graph, const Period& period, UnixTime now);

 private:
  /// The sample stands for the seconds from `first` to `last`, both included.
  void add(const std::string& graph, const Sample& sample, UnixTime first, UnixTime last);
  void add_to_point(const Store::Values& point, Sample sample, int64_t seconds);

  std::mutex writing_;
  Sqlite writer_;
  std::map<std::string_view, UnixTime> last_recorded_;
  std::mutex reading_;
  std::optional<Sqlite> reader_;
};

}  // namespace steward::portal
