#pragma once

#include "core/base/text.h"
#include "node/gate/job.h"

namespace steward::node {

/// Lists each host once for each of its CPUs. `cpus_per_node` has the form `2(x3),4`. Throws if it
/// describes another number of hosts.
Strings hosts_by_cpu(const Strings& hosts, std::string_view cpus_per_node);

/// In a prolog: writes the job's node file, and returns the PBS_* variables that are the same in
/// all its tasks.
Strings prepare_pbs_environment(const Job& job);

}  // namespace steward::node
