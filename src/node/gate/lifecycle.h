#pragma once

#include "node/gate/isolation.h"
#include "node/gate/settings.h"
#include "node/health/runner.h"

// What a node does before and after each job.
namespace steward::node {

/// If the job cannot run here, drains the node with the reason and sees that the job does not
/// start. Returns whether Slurm is to be told that all went well.
bool prolog(const Job& job, const Settings& settings, const health::Run& checks,
            const ResctrlSource& resctrl);

/// Does nothing for a job that had no prolog, or has had its epilog.
void epilog(const Job& job, const Settings& settings, const health::Run& checks);

}  // namespace steward::node
