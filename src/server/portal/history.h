#pragma once

#include <mutex>

#include "core/store/sqlite.h"
#include "server/portal/graphs.h"

namespace steward::portal {

/// Of the readings in a period, and so the same however far apart its points are.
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

/// Means and extremes at each period's step, kept for just that period. For any thread.
class History {
 public:
  static constexpr int64_t kFormatVersion = 2;

  /// Makes the file if there is none. Throws if it is not a history that this release can read.
  /// Version 1 counted readings, and is converted by taking them to be `interval` apart.
  History(const std::string& path, Milliseconds interval);

  void record(const metrics::Snapshot& snapshot, UnixTime time);
  Curves read(std::string_view graph, const Period& period, UnixTime now);

 private:
  /// The sample stands for the seconds from `first` to `last`, both included.
  void add(const std::string& graph, const Sample& sample, UnixTime first, UnixTime last);
  void add_to_point(const Sql::Values& point, Sample sample, int64_t seconds);

  std::mutex writing_;
  Sql writer_;
  std::map<std::string_view, UnixTime> last_recorded_;
  std::mutex reading_;
  std::optional<Sql> reader_;
};

}  // namespace steward::portal
