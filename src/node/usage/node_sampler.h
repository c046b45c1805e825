#pragma once

#include "core/base/time_source.h"
#include "node/usage/job_meter.h"

namespace steward::usage {

/// Keeps a meter for each job on the node. A job is there from its prolog to its epilog; or, if
/// there was no prolog, for as long as it has a cgroup.
class NodeSampler {
 public:
  NodeSampler(std::string node, Milliseconds interval, JobNotes notes, CgroupTree tree,
              const TimeSource& time);

  void sample_all();
  /// Returns true if the job's time on a GPU has begun or ended.
  bool sample_one(uint32_t job, const EndingStep& ending_step = {});
  void add(const GpuRound& round);
  bool has_gpu_jobs() const;

  /// The last reports of the jobs that have ended since the previous call.
  std::vector<NodeReport> take_finished();
  const std::map<uint32_t, JobMeter>& meters() const { return meters_; }

  /// All the meters as text, and the reports of the running jobs.
  std::pair<std::string, std::vector<NodeReport>> save() const;
  /// Throws if the text is damaged.
  void restore(std::string_view text);

 private:
  double now() const { return steady_seconds(time_.steady()); }
  bool sample(uint32_t job, const CgroupPaths* cgroups, const EndingStep& ending_step);
  JobMeter new_meter(uint32_t job, const std::optional<JobNote>& note) const;
  void finish(JobMeter& meter);

  std::string node_;
  double interval_;
  JobNotes notes_;
  CgroupTree tree_;
  const TimeSource& time_;
  std::optional<double> last_scan_;
  /// A meter stays after its end for as long as its cgroup does, so that nothing counts twice.
  std::map<uint32_t, JobMeter> meters_;
  std::vector<NodeReport> finished_;
};

}  // namespace steward::usage
