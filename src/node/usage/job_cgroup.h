#pragma once

#include <array>

#include "core/model/node_report.h"
#include "core/os/file.h"
#include "node/usage/cgroup_tree.h"

namespace steward::usage {

struct CgroupReading {
  /// The counters since the cgroup was made, and its present memory and cache.
  CgroupUse use;
  uint64_t shared_memory = 0;  ///< A part of `use.memory`.
  uint64_t charged = 0;        ///< Includes the cache and the kernel's own memory.
  Number highest_charge;
};

/// A job's cgroups, with their files open. Reading an open file again is several times as fast as
/// opening it.
class JobCgroup {
 public:
  explicit JobCgroup(CgroupPaths paths);

  const CgroupPaths& paths() const { return paths_; }
  /// A cgroup that Slurm has made again under the same name has another identity.
  uint64_t identity() const { return identity_; }

  /// Nullopt once the cgroup has been removed.
  std::optional<CgroupReading> read();

  /// Version 1 counts a kill only in the cgroup of its victim, so a step's cgroups must be read
  /// before they are removed. Nullopt for version 2, where read() has the count.
  Number oom_kills_in(std::string_view step) const;
  Number cpus() const;
  Number memory_limit() const;

 private:
  void open_missing_files();
  void read_version_1(CgroupReading& reading) const;
  void read_version_2(CgroupReading& reading) const;

  CgroupPaths paths_;
  uint64_t identity_;
  int reads_ = 0;
  Fd cpu_;
  Fd cpu_split_;
  Fd memory_;
  Fd charge_;
  Fd highest_charge_;
  Fd events_;
  Fd io_;
  std::array<Fd, 3> pressure_;
};

}  // namespace steward::usage
