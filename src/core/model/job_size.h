#pragma once

#include <string_view>

#include "core/model/cluster.h"
#include "core/model/job_spec.h"

// What a job's many fields add up to.
namespace steward {

/// Whether it asks for this generic resource in any of Slurm's ways.
bool requests(const JobSpec& job, std::string_view resource);

/// The least that it gets on this many nodes.
uint64_t gpu_count(const JobSpec& job, uint64_t nodes);

/// Whether an update takes a request for GPUs out of the job's lists. Slurm may go on allocating
/// them, with nothing left to show it.
bool hides_gpus(const JobSpec& before, const JobSpec& after);

/// The fewest nodes of this partition that it could fit on.
uint64_t fewest_nodes(const JobSpec& job, const Partition& partition);

/// The most nodes that Slurm could spread it over.
uint64_t most_nodes(const JobSpec& job);

/// The CPUs that its tasks need on this many nodes.
uint64_t cpus_asked(const JobSpec& job, uint64_t nodes);

inline bool has_whole_nodes(const JobSpec& job, const Partition& partition) {
  return job.shared == 0U || partition.exclusive;
}

/// The CPUs that it takes from others here: all of its nodes' if it has them to itself.
uint64_t cpu_count(const JobSpec& job, const Partition& partition);

struct Memory {
  enum class Per : uint8_t { node, cpu, gpu };
  uint64_t mebibytes;
  Per per;

  bool operator==(const Memory&) const = default;
};

std::optional<Memory> memory_request(const JobSpec& job);

/// The number of tasks in an array; nullopt for any other job.
Number array_size(const JobSpec& job);

}  // namespace steward
