#pragma once

#include <map>

#include "slurm/client/database.h"

namespace steward::metrics {

/// The sums for runs whose usage Slurm measured. Memory is in byte-seconds, as if each run had used
/// its peak all the time.
struct Efficiency {
  double cpu_used = 0;
  double cpu_reserved = 0;
  double memory_used = 0;
  double memory_reserved = 0;

  std::optional<double> cpu() const;
  std::optional<double> memory() const;
  Efficiency& operator+=(const Efficiency& more);
};

using EfficiencyByAccount = std::map<std::string, Efficiency>;

/// The efficiency of the runs that ended in the last day. For one thread.
class EfficiencyWindow {
 public:
  static constexpr int64_t kSeconds = 24 * 3600;

  /// Fetches the steps of these runs. If that throws, no run is added.
  void add(const std::vector<JobRun>& runs, slurm::Database& database);
  /// This also forgets the runs that are too old.
  EfficiencyByAccount by_account(UnixTime now);

 private:
  std::map<int64_t, EfficiencyByAccount> by_hour_;
};

}  // namespace steward::metrics
