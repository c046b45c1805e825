#pragma once

#include <array>

#include "core/config/config_files.h"

namespace steward::resctrl {

/// Slurm's groups, by the most GPUs that a job has on one socket: 0, 1, and more.
inline constexpr std::array<std::string_view, 3> kStandardGroups{"cpu_only", "gpu_one_per_socket",
                                                                 "gpu_two_per_socket"};

/// Inclusive at both ends.
struct Range {
  uint64_t least = 0;
  uint64_t most = UINT64_MAX;

  bool has(uint64_t value) const { return least <= value && value <= most; }
};

/// Selects the jobs for a site's own group. An empty list matches every job.
struct Condition {
  Strings partitions;
  Strings qos;
  Strings accounts;
  Range gpus;
  Range gpus_per_socket;
};

/// One `domain=value` of a group's schemata, in the kernel's units.
struct RawLimit {
  std::string place;  ///< "file:line", as are the others here.
  std::string resource;
  std::optional<uint64_t> domain;  ///< Nullopt for every domain that is not named.
  uint64_t value = 0;
};

/// A limit for each socket. If both forms are given, a node uses the one in its own unit.
struct Bandwidth {
  std::string place;
  std::optional<uint64_t> percent;
  std::optional<uint64_t> megabytes;  ///< Per second.
};

struct GroupSettings {
  std::string place;
  std::string name;
  bool is_from_slurms_file = false;
  std::optional<Condition> when;
  std::optional<Range> cache;  ///< From and to a percentage of the ways.
  std::optional<Bandwidth> bandwidth;
  std::vector<RawLimit> schemata;
};

/// Slurm's resctrl.yaml, and the `resctrl` section of steward.yaml.
struct Settings {
  std::vector<GroupSettings> groups;
  std::string mount_options;
  bool are_options_slurms = false;
  std::optional<uint64_t> peak_megabytes;
  bool monitors = true;
  std::string file;
  bool is_given = false;  ///< There is a file, or the section has a key other than `file`.
  Strings warnings;

  /// A `file` replaces the one that steward.yaml names, and must exist.
  static Settings read(ConfigFiles& files, const std::string& file = "");

  bool asks_for_mbps() const { return contains(split(mount_options, ","), "mba_MBps"); }
};

/// The resctrl.yaml beside `config`. If that is from a bundle, the node's own file comes first.
std::string default_file_for(const std::string& config);

}  // namespace steward::resctrl
