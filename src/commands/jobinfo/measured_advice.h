#pragma once

#include "core/model/job_history.h"

// Advice that needs steward-agent's measurement of a run that has ended. Each function gives an
// empty text if it has nothing to say.
namespace steward::jobinfo {

std::string idle_gpus(const MeasuredRun& run);
std::string idle_tail(const MeasuredRun& run);
std::string uneven_nodes(const MeasuredRun& run);
std::string smaller_gpu(const MeasuredRun& run);

}  // namespace steward::jobinfo
