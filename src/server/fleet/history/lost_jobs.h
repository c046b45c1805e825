#pragma once

#include "core/model/job_run.h"
#include "core/model/node_event.h"
#include "core/store/store.h"

namespace steward::fleet {

/// The runs that Slurm has ended because a node failed, and those that failed just after a fault
/// that needs a reset or a reboot. Each is an event of the node that caused it.
std::vector<NodeEvent> find_lost_jobs(Store& store, std::span<const JobRun> runs);

NodeEvent lost_job_event(const std::string& node, const JobRun& run);

}  // namespace steward::fleet
