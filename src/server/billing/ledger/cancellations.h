#pragma once

#include "core/model/job_run.h"
#include "core/store/store.h"

// Slurm has no place for the reason why stewardd cancelled a scrontab job, so the ledger keeps it.
namespace steward::billing {

struct Cancellation {
  int64_t job_id;
  UnixTime time;
  std::string reason;
};

void record_cancellation(Store& store, const RunKey& run, uint32_t uid, UnixTime time,
                         const std::string& reason);
void remove_cancellation(Store& store, const RunKey& run);
/// Empty if stewardd did not cancel the run.
std::string cancellation_reason(Store& store, const RunKey& run);
/// The last cancellation of each of the user's jobs, newest first, and at most ten.
std::vector<Cancellation> cancellations_since(Store& store, uint32_t uid, UnixTime time);

}  // namespace steward::billing
