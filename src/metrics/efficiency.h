#pragma once

#include <map>

#include "model/job_record.h"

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

/// The runs that ended in the last day. Each is fetched from slurmdbd once.
class EfficiencyWindow {
 public:
  /// Throws if slurmdbd fails, and goes on from there next time.
  EfficiencyByAccount catch_up(UnixTime now);

 private:
  UnixTime fetched_until_ = 0;
  std::map<int64_t, EfficiencyByAccount> by_hour_;
};

}  // namespace steward::metrics
