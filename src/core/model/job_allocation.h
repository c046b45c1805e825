#pragma once

#include "core/model/job_quantities.h"

// What Slurm may give a job, which can be more than it asks for: Slurm spreads it over nodes,
// rounds up to whole cores, and adds its own defaults.
namespace steward {

struct NodeRange {
  uint64_t fewest;
  uint64_t most;
};

NodeRange allocated_nodes(const JobSpec& job, const Partition& partition);

/// The most CPUs, GPUs and memory that the job can get on this many nodes. It has no memory if it
/// asks for none and Slurm does not allocate any.
JobSize largest_allocation(const JobSpec& job, const Partition& partition, uint64_t nodes);

}  // namespace steward
