#pragma once

#include "node/gate/job.h"

// A job that this node must not run.
namespace steward::node {

/// Records the cause on the job, and asks the controller to requeue the job, or to cancel it if it
/// cannot run again. Returns whether the job is stopped. If it is not, the prolog must fail so that
/// Slurm stops the job.
///
/// Failing the prolog is worse. slurmd reports the prolog as done before it reports the failure, so
/// the script can start on another node. And if the job has ended by then, slurmd retries the
/// cancellation forever, and drains the node again each time.
bool refuse(const Job& job, const std::string& cause);

/// Called before each run of the job, and after its end. Returns whether the job had been refused.
bool forget_refusal(const Job& job);

}  // namespace steward::node
