#pragma once

#include <map>
#include <set>

#include "core/model/job_record.h"

namespace steward::slurm {
class Database;
class History;
}  // namespace steward::slurm

namespace steward::metrics {

/// Of runs whose usage Slurm measured. Memory is in byte-seconds, taking each run's peak
/// throughout.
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

/// The runs that ended in the last day. The steps of each are fetched from slurmdbd once.
class EfficiencyWindow {
 public:
  /// Throws if slurmdbd fails, and goes on from there next time.
  EfficiencyByAccount catch_up(UnixTime now);

 private:
  /// A run's end and its job id.
  using RunKey = std::pair<UnixTime, uint32_t>;

  void fetch_hour(UnixTime first, UnixTime last, slurm::Database& database,
                  slurm::History& history);

  /// Every run that ended by then has reached slurmdbd, and is counted.
  UnixTime complete_until_ = 0;
  std::set<RunKey> counted_since_then_;
  std::map<int64_t, EfficiencyByAccount> by_hour_;
};

}  // namespace steward::metrics
