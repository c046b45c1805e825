#pragma once

#include <span>

#include "core/model/job_history.h"

namespace steward::jobinfo {

/// At most two lines on what to ask for next time, each ending in an option where one fits. It
/// holds for all these runs: one, or an array's. Usage counts only once it has been sampled
/// twice.
Strings advice_for(std::span<const MeasuredRun* const> runs, uint64_t seconds_between_samples);

}  // namespace steward::jobinfo
