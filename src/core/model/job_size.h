#pragma once

#include <string_view>

#include "core/model/cluster.h"
#include "core/model/job_spec.h"

// A job's size: what it asks for, and what Slurm may allocate to it.
namespace steward {

/// A job's amounts on a certain number of nodes of one partition.
struct JobSize {
  uint64_t minutes = 0;
  uint64_t nodes = 0;
  uint64_t cpus = 0;
  uint64_t gpus = 0;
  Number memory;  ///< Total MiB; nullopt if the job leaves it to Slurm's default.
  uint64_t array_tasks = 0;
};

// What the job asks for (job_size.cpp).

/// Which end of a job's range of nodes to use.
enum class RangeEnd : uint8_t { smallest, largest };

JobSize requested_size(const JobSpec& job, const Partition& partition, uint64_t time_limit,
                       RangeEnd end);

/// Whether the job asks for this generic resource in any of Slurm's ways.
bool requests(const JobSpec& job, std::string_view resource);

/// The fewest GPUs that the job gets on this many nodes.
uint64_t gpu_count(const JobSpec& job, uint64_t nodes);

/// Whether an update takes a request for GPUs out of the job's lists. Slurm may still allocate
/// those GPUs, although the job no longer shows them.
bool hides_gpus(const JobSpec& before, const JobSpec& after);

/// The fewest nodes of this partition that the job could fit on.
uint64_t fewest_nodes(const JobSpec& job, const Partition& partition);

/// The most nodes that Slurm could spread the job over.
uint64_t most_nodes(const JobSpec& job);

inline bool has_whole_nodes(const JobSpec& job, const Partition& partition) {
  return job.shared == 0U || partition.exclusive;
}

/// The CPUs of the job's tasks, or all CPUs of its nodes if it has whole nodes.
uint64_t cpu_count(const JobSpec& job, const Partition& partition);

struct Memory {
  enum class Per : uint8_t { node, cpu, gpu };
  uint64_t mebibytes;  ///< Slurm reads 0 as all memory of the nodes.
  Per per;

  /// The MiB for a job of this size, on nodes that each have `node_memory`.
  uint64_t total(const JobSize& size, uint64_t node_memory) const;
  bool operator==(const Memory&) const = default;
};

std::optional<Memory> memory_request(const JobSpec& job);

/// `name` is in lower case.
uint64_t license_count(const JobSpec& job, std::string_view name);

/// The number of tasks in an array; nullopt for any other job.
Number array_size(const JobSpec& job);

// What Slurm may allocate (job_allocation.cpp). This can be more than the job asks for: Slurm
// spreads it over nodes, rounds up to whole cores, and adds the defaults in Partition::allocation.

struct NodeRange {
  uint64_t fewest;
  uint64_t most;
};

NodeRange allocated_nodes(const JobSpec& job, const Partition& partition);

/// The most CPUs, GPUs and memory that the job can get on this many nodes. The memory is nullopt if
/// the job asks for none and Slurm does not allocate memory.
JobSize largest_allocation(const JobSpec& job, const Partition& partition, uint64_t nodes);

/// The largest allocation that Slurm could record in its accounting, on any number of nodes that
/// the partition allows. It always has memory.
JobSize largest_billed_allocation(const JobSpec& job, const Partition& partition);

/// The most of a generic resource in such an allocation. `name` is in lower case, such as `gpu` or
/// `gpu:a100`. A request that names no type may get any type, and so may a job with whole nodes.
uint64_t largest_gres_count(const JobSpec& job, const Partition& partition,
                            const JobSize& allocation, std::string_view name);

}  // namespace steward
