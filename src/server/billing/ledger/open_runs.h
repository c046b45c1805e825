#pragma once

#include <map>
#include <set>

#include "core/model/charge.h"
#include "core/store/store.h"

namespace steward::billing {

/// A run that stewardd has seen start, and has not yet seen end.
struct OpenRun {
  Terms terms;  ///< As they were at the start.
  std::string account;
  bool has_lasted = false;  ///< It was seen running some minutes after its start.
};

using OpenRuns = std::map<RunKey, OpenRun>;

/// Those of the runs that are open.
OpenRuns find_open_runs(Store& store, const std::set<RunKey>& runs);
/// For a run that is open already, only `has_lasted` changes.
void save_open_runs(Store& store, const OpenRuns& runs);
void remove_open_run(Store& store, const RunKey& run);
/// On this cluster.
std::vector<RunKey> open_run_keys(Store& store);

}  // namespace steward::billing
