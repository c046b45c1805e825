#pragma once

#include "node/usage/job_cgroup.h"
#include "node/usage/protocol.h"

namespace steward::usage {

/// A peak of memory between two samples. The kernel records the peak only of the whole charge, and
/// that may have been a file which was removed before the next sample. So a peak counts only as far
/// as the job's processes confirm it after they have ended.
struct UnseenPeak {
  uint64_t at_most = 0;
  Span time;
  uint64_t cache = 0;  ///< What the samples saw of it. That is not a part of `at_most`.
  EndedProcesses ended;

  void add(const CgroupReading& before, const CgroupReading& now, Span between);
  void add(const EndedProcesses& step);
  /// For a job that has ended, and has used this much CPU time in all.
  uint64_t confirmed(double cpu_seconds) const;
};

}  // namespace steward::usage
