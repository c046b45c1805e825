#pragma once

#include "jobinfo/job.h"

namespace steward::jobinfo {

/// Empty unless it waits.
std::string why_it_waits(const JobRecord& run);

/// The reason to count a waiting job under. It is Slurm's word, unless Slurm's own sentence says
/// something else; and it never has a name or other text from a job.
std::string cause_of_wait(const JobRecord& run);

/// What why_it_waits says of any job with this cause. Empty if we do not know it.
std::string meaning_of_reason(const std::string& reason);

/// Empty unless something went wrong.
std::string why_it_ended(const Run& run);

/// What a reader must know about its figures.
Strings notes_on(const Run& run);

/// By Slurm's word, or by all appearances.
bool ran_out_of_memory(const Run& run);

}  // namespace steward::jobinfo
