#pragma once

#include <functional>

#include "core/model/job_run.h"
#include "core/model/money.h"

// What billing asks of the controller. Each is an RPC, and throws if that fails.
namespace steward::slurm {

/// One at a time, as all of a large queue would take too much memory.
void for_each_queued(const std::function<void(const QueuedJob&)>& visit);

bool has_backup_controller();

/// How many records the controller has yet to hand to slurmdbd.
uint64_t records_in_transit();

/// The job of this very id, whether or not it leads an array. Its end is left open.
JobRun load_current_run(uint32_t job_id);

/// As the controller has it in its memory.
Factor load_usage_factor(const std::string& qos);

}  // namespace steward::slurm
