#pragma once

#include "core/base/calendar.h"
#include "core/model/job_spec.h"
#include "core/model/series.h"

// What steward-agent tells stewardd. Sizes are in bytes, and what was not measured is nullopt.
namespace steward {

/// A longer time between two samples is a gap. Both are in seconds.
inline double longest_between_samples(double interval) { return std::max(3 * interval, 5.0); }

/// From a job's cgroups.
struct CgroupUse {
  std::optional<double> cpu_seconds;
  double system_seconds = 0;  ///< A part of `cpu_seconds`.
  Number memory;              ///< The peak, without the page cache.
  Number cache;               ///< The peak.
  Number oom_kills;
  Number read;
  Number written;
  // For how long any of the job's processes had to wait for the resource.
  std::optional<double> cpu_stall_seconds;
  std::optional<double> memory_stall_seconds;
  std::optional<double> io_stall_seconds;
};

/// The mean of a share from 0 to 1 over the time in which it was known.
struct TimedShare {
  double seconds = 0;
  double busy_seconds = 0;

  void add(double share, double for_seconds) { *this += {for_seconds, share * for_seconds}; }
  std::optional<double> mean() const {
    return seconds > 0 ? std::optional(busy_seconds / seconds) : std::nullopt;
  }
  void operator+=(const TimedShare& more) {
    seconds += more.seconds;
    busy_seconds += more.busy_seconds;
  }
};

/// What one job used of one GPU or MIG instance.
struct GpuUse {
  /// The device's minor number. A MIG instance also has its own id: `0/5`.
  std::string id;
  std::string model;
  bool is_shared = false;  ///< Another job had it at the same time.
  TimedShare busy;         ///< Whether any kernel was running.
  TimedShare sm;
  TimedShare tensor;
  double peak = 0;  ///< The highest sample of `busy`.
  Number memory;    ///< The peak.
  Number memory_size;
  std::optional<double> joules;

  bool is_idle() const { return busy.seconds > 0 && peak == 0; }
  /// Adds another time on this GPU, or another GPU.
  void operator+=(const GpuUse& more);
};

/// The longest times in which a job did nothing, in order. The latest is always kept.
using IdleSpans = std::vector<Span>;
/// Extends the latest span if `time` follows it directly.
void add_idle_time(IdleSpans& spans, Span time);
/// Whether the latest span lasts until that time.
bool reaches(const IdleSpans& spans, double time);

/// All that a job has used on one node so far. Each report replaces the one before, so a lost or
/// repeated report does no harm.
struct NodeReport {
  static constexpr size_t kLargestSeries = 2400;

  uint32_t job_id = 0;
  std::string node;
  /// When the job appeared on the node, in Unix milliseconds. Each run there has its own.
  int64_t began = 0;
  std::optional<uint32_t> uid;
  double seconds = 0;      ///< From then to the latest sample.
  double gpu_seconds = 0;  ///< The same for its GPUs.
  bool is_final = false;   ///< The job has left the node.

  bool has_start = true;      ///< False if the job was already running when the agent started.
  double gap_seconds = 0;     ///< For how long there were no samples.
  double unread_seconds = 0;  ///< For how long the totals may miss what the job used.

  Number cpus;
  Number memory_limit;
  CgroupUse use;
  std::vector<GpuUse> gpus;
  IdleSpans idle_cpus;
  IdleSpans idle_gpus;  ///< When all the job's GPUs on this node were idle.
  std::string series;   ///< Packed.

  /// In Unix time.
  Span time() const { return Span{0, seconds}.shifted(static_cast<double>(began) / 1000); }
};

/// One request of an agent.
struct AgentBatch {
  static constexpr const char* kPath = "/api/v1/agent";
  /// With more text, the request's credential could be too large for stewardd.
  static constexpr size_t kLargest = 32 << 10;
  /// An agent reports its running jobs once in this many samples.
  static constexpr int kSamples = 6;

  std::string node;
  std::vector<NodeReport> reports;
};

}  // namespace steward
