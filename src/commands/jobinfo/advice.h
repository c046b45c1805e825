#pragma once

#include <span>

#include "core/model/job_history.h"

namespace steward::jobinfo {

/// At most two lines on what to request next time, each ending in an option if one fits. The advice
/// is valid for all of `runs`, which is one run or the tasks of an array. Usage counts only if it
/// was sampled at least twice.
Strings advice_for(std::span<const MeasuredRun* const> runs, uint64_t seconds_between_samples);

}  // namespace steward::jobinfo
