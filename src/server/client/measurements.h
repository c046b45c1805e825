#pragma once

#include "core/model/job_history.h"
#include "server/client/usage_queries.h"

namespace steward::usage {

/// Gives each run that has started what stewardd knows of it. The jobs must all be of one user.
/// stewardd is asked only about the runs that are not among `at_hand`.
void add_measurements(JobHistories& jobs, bool wants_series, std::vector<RunPage::Run> at_hand,
                      const std::function<RunPage(const RunQuery&)>& ask);

}  // namespace steward::usage
