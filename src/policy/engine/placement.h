#pragma once

#include <vector>

#include "policy/engine/context.h"

namespace steward::policy {

/// Where a job may run.
struct Placement {
  /// In the job's order, each once. They point into the context.
  std::vector<const Partition*> partitions;
  std::string unknown;  ///< The first name that is not a partition.
};

/// Follows Slurm: the job's own list, or its reservation's partition, or the default one; and in
/// place of a drained partition, its alternate. Throws NotYetKnown.
Placement place(const Request& request, const Context& context, const JobSpec& job);

}  // namespace steward::policy
