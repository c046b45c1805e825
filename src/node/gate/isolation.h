#pragma once

#include <functional>

#include "node/gate/job.h"
#include "node/gate/setting_trial.h"
#include "node/resctrl/settings.h"

// When a node sets up resctrl groups, and puts jobs into them.
namespace steward::node {

/// The prefix of a drain reason that a valid resctrl configuration will clear.
inline constexpr std::string_view kResctrlReasonPrefix = "Steward resctrl: ";

/// The settings are read only when needed, so that an error in them affects nothing else.
using ResctrlSource = std::function<ConfigFiles()>;

/// SettingTrials treats the whole resctrl configuration as one setting.
inline constexpr const char* kResctrlSetting = "resctrl";

/// Whether the node has resctrl settings, valid or not, or was drained for invalid ones since it
/// booted.
bool uses_resctrl(const ResctrlSource& source);

/// Called when slurmd starts. Sets up the groups, and drains or resumes the node according to the
/// result.
void start_isolation(const std::string& node, const ResctrlSource& source,
                     health::TrialLimit limit);

/// Sets the groups up, and places the job. If that fails, drains the node and returns the cause.
std::optional<std::string> isolate(const Job& job, const ResctrlSource& source,
                                   health::TrialLimit limit);
void end_isolation(const Job& job);

/// Called with each health check. Cleans up after lost epilogs, and retries settings that have
/// failed. Returns a message, which is empty if there is nothing to report.
std::string maintain_isolation(const std::string& node, const ResctrlSource& source,
                               health::TrialLimit limit);

}  // namespace steward::node
