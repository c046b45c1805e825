#pragma once

#include "core/model/node_record.h"

namespace steward::slurm {

/// Slurm 22.05 takes a shared GPU off its node's list when the first of its jobs ends. This asks
/// for the jobs and puts such GPUs back in `gres_used`. It asks nothing if no node has such a list.
void restore_shared_gpus(std::vector<NodeRecord>& nodes);

}  // namespace steward::slurm
