#pragma once

#include "node/gate/job.h"

// A job that this node must not run.
namespace steward::node {

/// Notes the cause on the job, and has the controller requeue it, or cancel it if it cannot run
/// again. Returns whether the job is stopped; if not, the prolog has to fail so that Slurm stops
/// it.
///
/// A prolog that fails is the worse way. slurmd reports it as done before it reports it as failed,
/// so the script can start on another node. And if the job has ended by then, slurmd tries for ever
/// to cancel it, and drains the node again with each try.
bool refuse(const Job& job, const std::string& cause);

/// Before another run of the job, and after its end. Returns whether it was refused.
bool forget_refusal(const Job& job);

}  // namespace steward::node
