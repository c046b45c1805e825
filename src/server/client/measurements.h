#pragma once

#include "core/model/job_history.h"
#include "server/client/usage_queries.h"

namespace steward::usage {

/// Gives each run that has started, and has no measurement yet, what stewardd knows of it. The jobs
/// must all be of one user.
void add_measurements(JobHistories& jobs, bool wants_series,
                      const std::function<RunPage(const RunQuery&)>& ask);

/// The same from recorded runs that are at hand. Their measurements are moved.
void add_measurements(JobHistories& jobs, std::span<RunPage::Run> recorded);

}  // namespace steward::usage
