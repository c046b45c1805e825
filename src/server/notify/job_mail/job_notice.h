#pragma once

#include "core/model/job_history.h"
#include "server/notify/notice.h"
#include "server/notify/spool/job_event.h"

// What a job's mail says. Nothing here does I/O.
namespace steward::notify {

/// Whether the event is the end of a run, so that its mail should have jobinfo's report.
bool ends_a_run(const JobEvent& event);

/// What the event is about: the tasks of an array, or one run of a job or of each of its
/// components. `records` are those that accounting has under the event's job number. The result is
/// empty if that run is not among them yet.
JobHistories jobs_of(const JobEvent& event, std::vector<JobRecord> records);

/// Whether every run and every step has its end.
bool have_ended(const JobHistories& jobs);

/// With an empty `report`, it has the facts that Slurm gave with the event. It has no recipients if
/// the job names no valid address.
Notice notice_of(const JobEvent& event, std::vector<Facts> report);

}  // namespace steward::notify
