#pragma once

#include "slurm/lab/directory.h"
#include "slurm/lab/lab.h"

namespace steward::lab {

/// Starts the lab's supervisor process, and returns its pid.
///
/// The supervisor stays outside the namespaces and holds the lock. It kills the lab's processes and
/// removes the directory when it gets SIGTERM, when the lab's owner exits, or when the caller exits
/// before the lab is ready. Its child, init, creates the namespaces and runs the daemons. On
/// SIGHUP, init stops or starts the daemon that Directory::kRequest names.
pid_t start_supervisor(const Directory& directory, const Options& options);

}  // namespace steward::lab
