#pragma once

#include "core/model/job_record.h"
#include "core/model/node_report.h"

namespace steward {

enum class Resource : uint8_t { cpus, gpus };

/// What the agents measured of one run, over all its nodes. Its size does not grow with the run's.
struct Measurement {
  /// A run with more nodes or GPUs lists the least and the most busy ones.
  static constexpr size_t kMostListed = 8;

  struct Node {
    std::string name;
    double cpu_seconds = 0;
    uint64_t memory = 0;
    uint64_t cpus = 0;

    double seconds_per_cpu() const {
      return cpu_seconds / static_cast<double>(std::max<uint64_t>(cpus, 1));
    }
  };
  struct Gpu {
    std::string node;
    GpuUse use;
  };

  uint64_t node_count = 0;  ///< Those that have reported.
  /// Whether every node has reported its CPU time and memory for nearly the whole run. Otherwise
  /// the figures are too low.
  bool is_complete = false;
  double seconds = 0;  ///< From the run's start to the latest sample that every node has.
  CgroupUse total;     ///< The memory is the sum of the nodes' peaks.
  Reading fullest_node;
  std::vector<Node> nodes;  ///< The least busy first.

  double gpu_seconds = 0;  ///< Like `seconds`.
  uint64_t gpu_count = 0;
  uint64_t idle_gpu_count = 0;
  /// Whether it is known for nearly the whole run how busy each of its GPUs was.
  bool has_all_gpus = false;
  GpuUse all_gpus;
  std::vector<Gpu> gpus;  ///< The least busy first.

  // When all nodes were idle at once. These times count from the run's start.
  IdleSpans idle_cpus;
  IdleSpans idle_gpus;

  /// Nullopt if there is no report.
  static std::optional<Measurement> of(const JobRecord& run, std::span<const NodeReport> reports);

  /// The span that reaches the latest sample, if there is one.
  std::optional<Span> idle_at_end(Resource resource) const;
  /// The same for a run that is over. Processes that Slurm kills need CPU time to exit, so their
  /// last minute does not end a span.
  std::optional<Span> idle_until_exit(const JobRecord& run, Resource resource) const;
  const IdleSpans& idle(Resource resource) const {
    return resource == Resource::cpus ? idle_cpus : idle_gpus;
  }
};

/// Joins the reports of each node. A node has several if its agent could not tell where a run ends.
/// The times of the results count from the run's start, and they have no series.
std::map<std::string, NodeReport> reports_by_node(const JobRecord& run,
                                                  std::span<const NodeReport> reports);

/// Its time counts from the run's start. A damaged series is left out.
Series series_of(const JobRecord& run, std::span<const NodeReport> reports);

/// The reports that are about `run`, and not about another of `all_runs` of the same job id.
/// `hosts` are the run's nodes.
std::vector<NodeReport> reports_of(const JobRecord& run, const Strings& hosts,
                                   const std::vector<const JobRecord*>& all_runs,
                                   std::span<const NodeReport> reports);

}  // namespace steward
