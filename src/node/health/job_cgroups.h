#pragma once

namespace steward::health {

/// With `PrologFlags=RunInJob` the prolog runs in the job's cgroups, where it would see only the
/// job's GPUs and have only its memory. This moves the process out of them, if it is in any.
/// Throws if that fails.
void leave_job_cgroups();

}  // namespace steward::health
