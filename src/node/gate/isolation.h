#pragma once

#include <functional>

#include "node/gate/job.h"
#include "node/gate/setting_trial.h"
#include "node/resctrl/settings.h"

// resctrl in the life of a node.
namespace steward::node {

/// Begins the reason of a drain that a good resctrl configuration will undo.
inline constexpr std::string_view kResctrlLeader = "Steward resctrl: ";

/// The settings are read late, so that a mistake in them stops nothing else.
using ResctrlSource = std::function<ConfigFiles()>;

/// All of resctrl is one setting to SettingTrials.
inline constexpr const char* kResctrlSetting = "resctrl";

/// Whether there are settings, good or bad, or bad ones have drained the node since it booted.
bool uses_resctrl(const ResctrlSource& source);

/// When slurmd starts: sets the groups up, and drains or resumes the node by how that went.
void start_isolation(const std::string& node, const ResctrlSource& source,
                     health::TrialLimit limit);

/// Sets the groups up, and places the job. If that fails, drains the node and returns the cause.
std::optional<std::string> isolate(const Job& job, const ResctrlSource& source,
                                   health::TrialLimit limit);
void end_isolation(const Job& job);

/// With each health check: clears up after lost epilogs, and tries again if the settings
/// have failed. Returns a line if anything came of it.
std::string tend_isolation(const std::string& node, const ResctrlSource& source,
                           health::TrialLimit limit);

}  // namespace steward::node
