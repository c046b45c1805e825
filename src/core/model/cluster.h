#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <array>
#include "core/model/job_spec.h"
#include "core/model/script_value.h"

namespace steward {

struct NodeShape {
  uint64_t cpus = 0;
  uint64_t memory = 0;  ///< MiB.
  uint64_t gpus = 0;
  uint64_t cpus_per_core = 1;
  uint64_t sockets = 1;

  bool operator==(const NodeShape&) const = default;
};

/// What Slurm adds to a request in a partition, by the partition's settings or else the cluster's.
/// Memory is in MiB, and 0 is unset.
struct AllocationSettings {
  /// Slurm allocates only whole units.
  enum class Unit : uint8_t { core, socket, node };
  static constexpr std::array<std::string_view, 3> kUnitNames{"core", "socket", "node"};

  Unit unit = Unit::core;
  bool one_task_per_core = false;
  /// Before 24.11, Slurm derives the tasks that get --gpus-per-task from the CPUs, not from
  /// --ntasks.
  bool tasks_follow_cpus = false;
  /// If true, a job with no request and no default for memory gets all memory of its nodes.
  bool allocates_memory = false;
  uint64_t def_mem_per_cpu = 0;
  uint64_t def_mem_per_node = 0;
  uint64_t def_mem_per_gpu = 0;
  uint64_t def_cpu_per_gpu = 0;
  uint64_t max_mem_per_cpu = 0;
  uint64_t min_nodes = 0;

  bool operator==(const AllocationSettings&) const = default;
};

struct Partition {
  std::string name;
  bool is_default = false;
  bool takes_jobs = true;  ///< False when drained or inactive.
  bool exclusive = false;  ///< Jobs get whole nodes.
  bool is_public = true;   ///< Neither hidden nor kept for some groups.
  bool is_root_only = false;
  bool bars_root = false;
  Strings allowed_groups;  ///< Empty if all groups are allowed.
  std::string alternate;
  Number default_time;             ///< Minutes.
  uint64_t max_time = kUnlimited;  ///< Minutes.
  uint64_t max_nodes = kUnlimited;
  uint64_t total_nodes = 0;
  uint64_t total_cpus = 0;
  std::vector<NodeShape> shapes;  ///< Each kind of node once; empty if not known.
  bool are_shapes_known = true;   ///< False only in some records of the decision log.
  AllocationSettings allocation;
  ScriptFields for_scripts;

  /// The most of each resource that any one node has.
  NodeShape largest_node() const;
  bool operator==(const Partition&) const = default;
};

struct Reservation {
  std::string name;
  std::string partition;
  uint64_t start = 0;  ///< Unix time.
  uint64_t end = 0;
  Strings closes;  ///< For maintenance: the partitions whose nodes are all reserved.
  ScriptFields for_scripts;
};

struct Cluster {
  std::vector<Partition> partitions;
  bool requeues_by_default = true;  ///< JobRequeue.

  const Partition* find(std::string_view name) const;
  const Partition* default_partition() const;
  /// Where Slurm puts a new job sent to this partition: a drained one passes it to its alternate.
  const Partition& destination(const Partition& partition) const;
};

}  // namespace steward
