#pragma once

#include <vector>

#include "core/base/calendar.h"

namespace steward::billing {

/// `2026-10-25T02:30:00+02:00`. Without the offset, one hour of each year would be ambiguous.
std::string exact_time_text(UnixTime time);

/// Which of a job's runs `--submitted` means. The option has a time with an offset, Unix seconds,
/// or a local time; it may be empty if there is only one run. Throws unless exactly one fits.
UnixTime choose_run(int64_t job_id, const std::vector<UnixTime>& submit_times,
                    const std::string& submitted);

}  // namespace steward::billing
