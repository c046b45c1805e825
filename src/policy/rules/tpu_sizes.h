#pragma once

#include <map>
#include <set>

#include "core/config/config_files.h"

namespace steward::policy {

/// For each TPU partition, the number of VMs (Slurm nodes) in one TPU. It has several if its
/// nodesets disagree.
using TpuSizes = std::map<std::string, std::set<uint64_t>, std::less<>>;

/// Reads a tpu rule's `sizes`, and for other partitions slurm-gcp's config.yaml.
TpuSizes read_tpu_sizes(const Yaml& settings, ConfigFiles& files);

}  // namespace steward::policy
