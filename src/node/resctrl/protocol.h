#pragma once

// What the prolog and spank_steward.so agree on. The plugin links nothing, so this is all inline.
namespace steward::resctrl {

/// STATE/resctrl/jobs/NODE.JOB has three lines: the directory of the job's group, that of its
/// monitoring group, and words for the log. A directory that it does not have is an empty line.
inline constexpr const char* kPlacementsDirectory = "/resctrl/jobs/";

/// Under STATE. It has text on a node that confines jobs.
inline constexpr const char* kLimitsFile = "/resctrl/limits";

}  // namespace steward::resctrl
