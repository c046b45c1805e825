#pragma once

#include <cstdint>

#include "core/model/script_value.h"

// The jobs in slurmctld's memory, as a script's `job_rec` and `slurm.jobs`. The calling thread
// must hold Slurm's job lock. The functions throw if this Slurm does not show them.
namespace steward::slurm {

/// Nil if there is no such job or field.
ScriptValue job_rec_field(uint32_t job_id, const char* name);

/// The second in which any job last changed.
int64_t time_of_last_job_change();

/// The names that this release has. It needs no controller.
std::vector<std::string_view> job_rec_fields();

}  // namespace steward::slurm
