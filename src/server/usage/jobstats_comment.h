#pragma once

#include "core/model/measurement.h"

namespace steward::usage {

/// The AdminComment in which jobstats keeps a job's summary, and from which reportseff reads it.
/// Empty if it would be too long for Slurm's database.
std::string jobstats_comment(const JobRecord& run, std::span<const NodeReport> reports);

}  // namespace steward::usage
