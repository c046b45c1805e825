#pragma once

#include "core/base/duration.h"
#include "core/model/job_run.h"
#include "core/store/store.h"
#include "server/portal/jobs/job_search.h"

// A short row for each run that has ended, so that a search needs no query to slurmdbd.
namespace steward::portal {

/// A run that is stored already gets its new end and state.
void store_past_jobs(Store& store, std::span<const JobRun> runs);
/// Removes a limited number of the runs that ended before the time.
void remove_past_jobs(Store& store, UnixTime before);

/// The runs with this id, and those of the array or the heterogeneous job with this id.
std::vector<JobRecord> past_runs_of(Store& store, uint32_t id);

/// A run's end, id and submit time. The history is in the descending order of these.
using HistoryPlace = std::tuple<UnixTime, int64_t, UnixTime>;

struct HistoryQuery {
  HistoryPlace before{INT64_MAX, 0, 0};
  UnixTime since = 0;
  size_t limit = 50;
  /// Only users, accounts and arrays have an index. So a page may be short, or empty.
  Milliseconds time_allowed{40};
};
struct HistoryPage {
  std::vector<JobRecord> runs;
  std::optional<HistoryPlace> next;
};
HistoryPage search_past_jobs(Store& store, JobSearch& search, const HistoryQuery& query);

}  // namespace steward::portal
