#pragma once

#include "core/model/job_history.h"
#include "core/model/wait_reason.h"

namespace steward::jobinfo {

/// Empty unless something went wrong.
std::string why_it_ended(const MeasuredRun& run);

/// What a reader must know to interpret the run's figures.
Strings notes_on(const MeasuredRun& run);

/// True if Slurm says so, or if the run was killed close to its memory limit.
bool ran_out_of_memory(const MeasuredRun& run);

}  // namespace steward::jobinfo
