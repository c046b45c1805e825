#pragma once

#include <map>

#include "core/base/text.h"

namespace steward::usage {

/// Where a job's cgroups are. In version 2, these are all the same directory.
struct CgroupPaths {
  bool is_version_2 = false;
  std::string cpu;
  std::string memory;
  std::string cpuset;
};

/// Finds the cgroups that Slurm has made for one node's jobs:
///
///     version 1   CONTROLLER/slurm/uid_1000/job_7
///     version 2   system.slice/slurmstepd.scope/job_7, or from 26.05 a SLUID in place of job_7
///
/// A Slurm that is built for several nodes on a host has slurm_NODE and NODE_slurmstepd.scope.
class CgroupTree {
 public:
  CgroupTree(std::string mount_point, std::string node, std::string proc = "/proc");

  std::map<uint32_t, CgroupPaths> find_jobs();

  /// False for a cgroup that Slurm has failed to remove.
  static bool has_processes(const CgroupPaths& job);
  /// The job's user, for a job whose prolog has left no note.
  std::optional<uint32_t> owner_of(const CgroupPaths& job) const;

 private:
  void find_version_1(const std::string& base, std::map<uint32_t, CgroupPaths>& jobs) const;
  void find_version_2(const std::string& scope, std::map<uint32_t, CgroupPaths>& jobs,
                      std::map<std::string, uint32_t>& sluids) const;
  std::optional<uint32_t> job_in(const std::string& directory) const;

  std::string mount_point_;
  std::string node_;
  std::string proc_;
  std::map<std::string, uint32_t> job_by_sluid_;
};

/// The processes in the job's cgroups.
std::vector<uint32_t> processes_of(const CgroupPaths& job);

}  // namespace steward::usage
