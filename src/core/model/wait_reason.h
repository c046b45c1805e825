#pragma once

#include "core/model/job_record.h"

// Why a job waits, for every command and page that says so.
namespace steward {

/// Empty unless it waits.
std::string why_it_waits(const JobRecord& run);

/// The reason to count a waiting job under. It is Slurm's word, unless Slurm's own sentence says
/// something else; and it never has a name or other text from a job.
std::string cause_of_wait(const JobRecord& run);

/// What why_it_waits says of any job with this cause. Empty if we do not know it.
std::string meaning_of_reason(const std::string& reason);

}  // namespace steward
