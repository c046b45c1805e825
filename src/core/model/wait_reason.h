#pragma once

#include "core/model/job_record.h"

// Why a job waits, for every command and page that says so.
namespace steward {

/// Begins the note that stewardd adds to the AdminComment of a job that it holds.
inline constexpr std::string_view kBudgetNoteStart = "[Steward budget: ";

/// Empty unless the job is pending.
std::string why_it_waits(const JobRecord& run);

/// The reason under which a pending job is counted. This is Slurm's reason code, unless Slurm's
/// description contradicts it. It never contains a name or other text from the job.
std::string cause_of_wait(const JobRecord& run);

/// The text of why_it_waits for any job with this cause. Empty for an unknown cause.
std::string meaning_of_reason(const std::string& reason);

}  // namespace steward
