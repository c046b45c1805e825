#pragma once

// What spank_steward.so and its helper agree on. The plugin links nothing, so this is all inline.
namespace steward::node {

/// The helper's exit code for a job that Slurm must stop. Any other is trouble of our own,
/// for which no job should wait and no fleet be drained.
inline constexpr int kDoNotStart = 10;

/// Begins a line of the helper's that is no error, as it would for systemd.
inline constexpr const char* kInfoPrefix = "<6>";

/// In STATE/jobs/NODE/JOB: `NAME=value` lines for each task. With no value it is unset.
inline constexpr const char* kEnvironmentFile = "/environment";

/// No task may start while there is a STATE/jobs/NODE/JOB.refused.
inline constexpr const char* kRefusedSuffix = ".refused";

}  // namespace steward::node
