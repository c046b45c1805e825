#pragma once

#include <map>

#include "core/base/text.h"

namespace steward::slurm {

/// One `Key=value`, and its location.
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

/// slurm.conf and the files that it includes. libslurm's parser is not usable here: it exits on an
/// error, and does not record the location of each setting.
struct SlurmConf {
  static constexpr size_t kLargestFile = size_t{64} << 20;
  using Line = std::vector<ConfSetting>;

  std::string path;
  std::vector<Line> lines;
  std::map<std::string, std::string> contents;  ///< By path.

  static SlurmConf read(const std::string& path);
  /// Parses one file, and the files that it includes.
  void add(const std::string& file, std::string bytes, int depth = 0);

  /// Ignores node and partition lines. The last occurrence wins, as in Slurm.
  const ConfSetting* find(std::string_view key) const;
  Strings all(std::string_view key) const;
  std::string value(std::string_view key, std::string_view fallback = "") const;
  /// The value's parts between commas.
  Strings list(std::string_view key) const;
  bool lists(std::string_view key, std::string_view word) const;

  /// The host name of each node.
  Strings node_hosts() const;
};

/// The paths that match a pattern, in order.
Strings matching_paths(const std::string& pattern);

}  // namespace steward::slurm
