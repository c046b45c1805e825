#pragma once

#include "core/base/duration.h"
#include "node/usage/cgroup_tree.h"
#include "node/usage/job_notes.h"

namespace steward::agent {

/// Slurm runs no epilog on a node that it takes to be down. This ends the jobs that have had a
/// note for `age`, have no process, and are no longer on this node. It asks the controller about
/// them, and throws if that fails.
void remove_stale_notes(const std::string& node, const usage::JobNotes& notes,
                        usage::CgroupTree tree, Milliseconds age);

}  // namespace steward::agent
