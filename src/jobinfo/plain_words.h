#pragma once

#include "jobinfo/job.h"

namespace steward::jobinfo {

/// Empty unless it waits.
std::string why_it_waits(const JobRecord& run);

/// The same for any job with this reason. Empty if we do not know it.
std::string meaning_of_reason(const std::string& reason);

/// Empty unless something went wrong.
std::string why_it_ended(const Run& run);

/// By Slurm's word, or by all appearances.
bool ran_out_of_memory(const Run& run);

}  // namespace steward::jobinfo
