#pragma once

#include <string>

#include "core/base/text.h"

namespace steward::agent {

/// What the agent's threads need to know about their node.
struct ThisNode {
  std::string name;
  std::string config;  ///< Empty for the node's usual steward.yaml.
  std::string cgroup_mount_point;

  /// The command that runs the checks, as slurmd would.
  Strings health_command() const;
  /// Suspended jobs count too. This is false if Slurm makes no cgroups.
  bool has_job_processes() const;
  /// Also true from a job's prolog to its epilog.
  bool has_jobs() const;
};

}  // namespace steward::agent
