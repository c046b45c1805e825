#pragma once

// What the prolog and spank_steward.so agree on. The plugin links nothing, so this is all inline.
namespace steward::resctrl {

/// STATE/resctrl/jobs/NODE.JOB has three lines: the directory of the job's group, the directory of
/// its monitoring group, and a description for the log. The line is empty if the job has no such
/// group.
inline constexpr const char* kPlacementsDirectory = "/resctrl/jobs/";

/// Under STATE. The file is non-empty on a node that confines jobs.
inline constexpr const char* kLimitsFile = "/resctrl/limits";

}  // namespace steward::resctrl
