#pragma once

#include "server/fleet/plan/plan.h"

// The part of the repairs that talks to Slurm. Each function throws if that fails.
namespace steward::fleet {

/// Fills in `reserved` and `jobs_by_name`.
void observe_own_work(Observation& seen);

/// Does nothing if the node has changed since `seen`, so that a later command of an administrator
/// stays in force.
void carry_out(const Command& command, const Observation& seen, const Settings& settings);

}  // namespace steward::fleet
