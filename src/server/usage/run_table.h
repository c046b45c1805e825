#pragma once

#include <set>

#include "server/client/usage_queries.h"
#include "server/usage/visible_runs.h"

namespace steward::usage {

struct RunToStore {
  RecordedRun run;
  Series series;
  Waste waste;
  bool is_settled = false;  ///< No report can change it any more.
};

/// Replaces what is stored of the run, which then takes about 4 KB at most.
void store_run(Store& store, const RunToStore& finished);

struct StoredRun {
  UnixTime submit;
  UnixTime end;
  bool is_settled;
};
std::multimap<uint32_t, StoredRun> stored_runs_of(Store& store, const std::set<uint32_t>& job_ids);

/// Appends the lines of a RunPage. Returns true if there are more runs.
bool write_runs(Store& store, RunFilter filter, const RunQuery& query, std::string& page);
/// Nullopt if no task of the array is recorded.
std::optional<uint32_t> owner_of_array(Store& store, uint32_t array_id);

/// Removes a limited number, and returns true if there may be more.
bool remove_old_series(Store& store, UnixTime ended_before);

}  // namespace steward::usage
