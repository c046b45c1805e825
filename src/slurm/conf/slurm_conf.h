#pragma once

#include <map>

#include "core/base/text.h"

namespace steward::slurm {

/// One `Key=value`, and where it stands.
struct ConfSetting {
  std::string key;
  std::string value;
  std::string file;
  int line = 0;
  size_t begin = 0;  ///< Bytes into the file.
  size_t end = 0;

  bool is(std::string_view name) const { return lowercase(key) == lowercase(name); }
  std::string place() const;
};

/// slurm.conf as it is written, with what it includes. libslurm's reader would not do: it ends the
/// process at a mistake, and forgets where each setting stood.
struct SlurmConf {
  static constexpr size_t kLargestFile = size_t{64} << 20;
  using Line = std::vector<ConfSetting>;

  std::string path;
  std::vector<Line> lines;
  std::map<std::string, std::string> contents;  ///< By path.

  static SlurmConf read(const std::string& path);
  /// Takes in one file, and reads those that it includes.
  void add(const std::string& file, std::string bytes, int depth = 0);

  /// Of the settings that are not a node's or a partition's. The last one counts, as in Slurm.
  const ConfSetting* find(std::string_view key) const;
  Strings all(std::string_view key) const;
  std::string value(std::string_view key, std::string_view fallback = "") const;
  /// The value's parts between commas.
  Strings list(std::string_view key) const;
  bool lists(std::string_view key, std::string_view word) const;

  /// The name of the machine of each node.
  Strings node_hosts() const;
};

/// The paths that match a pattern, in order.
Strings matching_paths(const std::string& pattern);

}  // namespace steward::slurm
