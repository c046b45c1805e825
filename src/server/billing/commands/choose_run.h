#pragma once

#include <vector>

#include "core/model/job_run.h"

namespace steward::billing {

/// Which of one job's runs `--submitted` means. The option is a time with an offset, Unix seconds,
/// or a local time. It may be empty if there is only one run. Throws unless exactly one run
/// matches.
RunKey choose_run(const std::vector<RunKey>& runs, const std::string& submitted);

}  // namespace steward::billing
