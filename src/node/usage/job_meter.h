#pragma once

#include "node/usage/gpu_reading.h"
#include "node/usage/job_notes.h"
#include "node/usage/unseen_peak.h"

namespace steward::usage {

/// Turns the samples of one run on this node into its report. All times that it takes are by the
/// steady clock.
class JobMeter {
 public:
  /// All that must outlast a restart of the agent.
  struct State {
    NodeReport report;
    double began = 0;
    bool has_note = false;
    std::string gpu_indexes;
    bool has_run_a_step = false;
    bool has_ended = false;
    uint64_t cgroup = 0;  ///< The identity of the one that was read last.
    CgroupReading latest;
    double rates_until = 0;  ///< The series has the rates up to this time of the report.
    CgroupUse totals_then;
    UnseenPeak peak;

    /// A job that has run no step here has used nothing.
    NodeReport to_report() const;
  };

  JobMeter(State state, double interval);
  /// For a state from before a restart.
  static JobMeter restored(State state, double interval);
  /// With the series.
  State saved() const;

  struct Sample {
    double time = 0;
    const CgroupPaths* cgroups = nullptr;  ///< Null if the job has none now.
    bool has_run_a_step = false;
    EndingStep ending_step;
    bool is_last = false;
  };
  void add(const Sample& sample);

  /// The job's GPUs, or none if most of the round was not in its time. An unknown GPU is empty.
  Strings gpus_in(const GpuRound& round) const;
  /// `gpus` has what is known of them, and for a shared GPU only this job's part.
  void add(const GpuRound& round, const std::vector<GpuReading>& gpus, bool is_any_shared);

  /// Whether the job has ended, and its last GPU round has come or will not come.
  bool is_ready_to_finish(double now) const;
  void finish() { state_.report.is_final = true; }

  const State& state() const { return state_; }
  const std::optional<JobCgroup>& cgroup() const { return cgroup_; }
  const std::vector<GpuReading>& latest_gpus() const { return latest_gpus_; }
  bool has_current_gpus() const {
    return !state_.has_ended && !is_gap({state_.report.gpu_seconds, state_.report.seconds});
  }
  void set_owner(std::optional<uint32_t> uid) { state_.report.uid = uid; }

 private:
  bool is_gap(Span time) const { return time.seconds() > longest_between_samples(interval_); }
  std::optional<CgroupReading> read(const CgroupPaths* cgroups, bool& is_same_cgroup);
  void add_reading(const CgroupReading& reading, Span time, bool saw_previous);
  void add_unseen_peak();
  void add_rates(bool is_cpu_known, bool is_last);
  void add_gpu_lines(Span time, const std::vector<GpuReading>& gpus);

  State state_;
  double interval_;
  Series series_;
  bool was_restored_ = false;
  std::optional<JobCgroup> cgroup_;
  std::vector<GpuReading> latest_gpus_;
};

}  // namespace steward::usage
