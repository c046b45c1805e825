#pragma once

#include "slurm/lab/directory.h"
#include "slurm/lab/lab.h"

namespace steward::lab {

/// Starts the two processes that carry a lab, and returns the first.
///
/// The keeper stays outside and holds the lock. When it is told to stop, or the lab's owner ends
/// (or the caller, before the lab is ready), it ends every process of the lab and removes the
/// directory. Its child, init, makes the namespaces and runs the daemons; on SIGHUP it restarts
/// slurmctld. Init reports through the files that Directory names.
pid_t start_keeper(const Directory& directory, const Options& options);

}  // namespace steward::lab
