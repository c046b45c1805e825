#pragma once

#include "core/model/job_spec.h"

// What a job should ask for, given what it uses. Each function gives nullopt if the request is not
// far too large. jobinfo and the rule `advise` must give the same advice.
namespace steward {

/// In MiB. A node has `parts` of the request, if that is for each CPU.
Number smaller_memory(uint64_t requested, double used_on_node, double parts = 1);
Number shorter_minutes(uint64_t requested, int64_t used_seconds);
/// One busy thread keeps its core busy.
bool has_too_many_cores(uint64_t cores, double busy_threads);

}  // namespace steward
