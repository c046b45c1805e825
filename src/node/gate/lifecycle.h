#pragma once

#include "node/gate/isolation.h"
#include "node/gate/settings.h"
#include "node/health/runner.h"

// What a node does before and after each job.
namespace steward::node {

/// If the job cannot run here, drains the node and keeps the job from starting. Returns whether the
/// prolog should report success to Slurm.
bool prolog(const Job& job, const Settings& settings, const health::Run& checks,
            const ResctrlSource& resctrl);

/// Does nothing for a job that had no prolog, or has had its epilog.
void epilog(const Job& job, const Settings& settings, const health::Run& checks);

}  // namespace steward::node
