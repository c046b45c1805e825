#pragma once

#include "commands/jobinfo/report.h"

// The lines of a report that only steward-agent's measurement can give.
namespace steward::jobinfo {

void add_measured_gpus(const MeasuredRun& run, Report& report);
/// Says where the figures come from, and adds the details and the graphs.
void add_measurement(const MeasuredRun& run, const Setting& setting, Report& report);

/// One character for each point. A full bar is `top`, and a gap is a space.
std::string sparkline(std::span<const Series::Point> line, double top);

}  // namespace steward::jobinfo
