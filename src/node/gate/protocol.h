#pragma once

// What spank_steward.so and its helper agree on. The plugin links nothing, so this is all inline.
namespace steward::node {

/// The helper's exit code for a job that Slurm must stop. Any other failure is a fault of
/// Steward's, which must not delay jobs or drain nodes.
inline constexpr int kDoNotStart = 10;

/// The prefix of an output line of the helper that is not an error, as in systemd.
inline constexpr const char* kInfoPrefix = "<6>";

/// In STATE/jobs/NODE/JOB: `NAME=value` lines for each task. An empty value unsets the variable.
inline constexpr const char* kEnvironmentFile = "/environment";

/// No task may start while there is a STATE/jobs/NODE/JOB.refused.
inline constexpr const char* kRefusedSuffix = ".refused";

}  // namespace steward::node
