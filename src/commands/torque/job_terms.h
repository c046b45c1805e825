#pragma once

#include <functional>

#include "core/model/job_record.h"

// Slurm's jobs in Torque's terms.
namespace steward::torque {

/// Throws a UsageError if the word is not a job id, or names a step.
JobId read_id(std::string_view word);

/// Always false if this Slurm release cannot look up a SLUID.
bool is_sluid(std::string_view word);
/// Like read_id, but asks the controller for the job of a SLUID. Nullopt if there is no such job.
std::optional<JobId> find_id(std::string_view word);

/// Calls `act` for each job, and prints an error for each call that throws. Returns the number of
/// failures, up to 125. Does nothing unless all words are valid ids.
int for_each_id(const Strings& words, const std::function<void(const JobId&)>& act);

/// `12`, `12[3]`, `12[4-9]` or `12+1`.
std::string torque_id(const JobRecord& job);

/// Q queued, H held or dependent, W waiting for its time, R running, S suspended, E exiting,
/// C complete.
std::string_view state_letter(const JobRecord& job, UnixTime now);

/// `168:00:00`.
std::string clock_text(uint64_t seconds);

}  // namespace steward::torque
