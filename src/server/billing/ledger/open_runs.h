#pragma once

#include <map>

#include "core/model/charge.h"
#include "core/store/store.h"

namespace steward::billing {

/// A run that stewardd has seen start, and has not yet seen end.
struct OpenRun {
  Terms terms;  ///< As they were at the start.
  std::string account;
  bool has_lasted = false;  ///< It was seen running some minutes after its start.
};

std::optional<OpenRun> find_open_run(Store& store, const RunKey& run);
void save_open_run(Store& store, const RunKey& run, const OpenRun& open);
void remove_open_run(Store& store, const RunKey& run);
std::vector<RunKey> open_run_keys(Store& store);

}  // namespace steward::billing
