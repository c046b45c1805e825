#pragma once

#include <functional>
#include <map>

#include "core/model/job_record.h"
#include "core/model/job_size.h"

namespace steward::policy {

struct Context;
class Job;
class Scope;

/// The sum over some jobs. Each task of an array, and each component of a heterogeneous job, is a
/// job.
struct JobTotals {
  uint64_t jobs = 0;
  JobSize size;
  /// False if the true totals may be lower, because some of the jobs may have ended.
  bool is_exact = true;

  JobTotals& operator+=(const JobTotals& more);
};

/// What a job that has not started counts as in a partition.
JobSize counted_size(const Job& job, const Partition& partition, uint64_t nodes);
JobTotals totals_of(const Job& job, const Partition& partition, uint64_t tasks);

/// A job as one scope counts it.
struct CountedJob {
  std::vector<std::vector<bool>> matches;  ///< See Scope::Match. Sorted.
  JobTotals totals;

  /// Nullopt if the scope could never cover the job. `allocated` is for a job that runs.
  static std::optional<CountedJob> of(const Job& job, const Scope& scope, uint64_t tasks,
                                      const std::optional<JobSize>& allocated = {});
  /// For a job in the queue. The context needs only a cluster, empty defaults and lineages.
  static std::optional<CountedJob> of(const JobRecord& queued, const Scope& scope,
                                      const Context& context);
};

/// Whether the scope counts a job with these matches, at the time and for the user of `request`.
bool is_counted(const std::vector<std::vector<bool>>& matches, const Scope& scope,
                const Job& request);

/// The owner's pending and running jobs, except the one that is being judged.
struct UserTotals {
  /// Whether totals that may be too high are good enough.
  using IsEnough = std::function<bool(const JobTotals&)>;

  std::function<JobTotals(const Scope&, const Job& request, const IsEnough&)> ask;
  /// The answers by Scope::text(), for the decision log.
  mutable std::map<std::string, JobTotals> known;

  /// Throws NotYetKnown.
  const JobTotals& of(const Scope& scope, const Job& request, const IsEnough& is_enough) const;
};

}  // namespace steward::policy
