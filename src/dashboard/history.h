#pragma once

#include <mutex>

#include "dashboard/graphs.h"
#include "sqlite/sql.h"

namespace steward::dashboard {

struct Curves {
  UnixTime first = 0;
  int64_t step = 0;
  /// For each point, whether anything was recorded.
  std::vector<bool> is_known;
  std::map<std::string, std::vector<double>> series;
};

/// Averages at each period's step, kept for just that period. For any thread.
class History {
 public:
  static constexpr int64_t kFormatVersion = 1;

  /// Makes the file if there is none. Throws if it is not a history that this release can read.
  explicit History(const std::string& path);

  void record(const metrics::Snapshot& snapshot, UnixTime time);
  Curves read(std::string_view graph, const Period& period, UnixTime now);

 private:
  void add(std::string_view graph, const Sample& sample, UnixTime since, UnixTime time);

  std::mutex writing_;
  Sql writer_;
  std::map<std::string_view, UnixTime> last_recorded_;
  std::mutex reading_;
  std::optional<Sql> reader_;
};

}  // namespace steward::dashboard
