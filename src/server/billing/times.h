#pragma once

#include "core/model/job_run.h"

namespace steward::billing {

/// `2026-10-25T02:30:00+02:00`. Without the offset, one hour of each year would be ambiguous.
std::string exact_time_text(UnixTime time);

}  // namespace steward::billing
