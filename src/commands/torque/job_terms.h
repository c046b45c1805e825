#pragma once

#include <functional>

#include "core/model/job_record.h"

// Slurm's jobs in Torque's terms.
namespace steward::torque {

/// Throws a UsageError if it is no id, or names a step.
JobId read_id(std::string_view word);

/// Only where this Slurm can look one up.
bool is_sluid(std::string_view word);
/// As read_id, but it asks the controller for the job of a SLUID. Nullopt if there is none.
std::optional<JobId> find_id(std::string_view word);

/// Does something to each job, and complains of each that throws. Returns how many did, as far as
/// an exit status can. Nothing is done unless all are ids.
int for_each_id(const Strings& words, const std::function<void(const JobId&)>& act);

/// `12`, `12[3]`, `12[4-9]` or `12+1`.
std::string torque_id(const JobRecord& job);

/// Q queued, H held or dependent, W waiting for its time, R running, S suspended, E exiting,
/// C complete.
std::string_view state_letter(const JobRecord& job, UnixTime now);

/// `168:00:00`.
std::string clock_text(uint64_t seconds);

}  // namespace steward::torque
