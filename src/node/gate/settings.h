#pragma once

#include <set>

#include "core/config/config_files.h"
#include "node/scratch/scratch_pattern.h"

namespace steward::node {

/// One of the site's own commands.
struct Hook {
  Strings command;
  Milliseconds timeout;
  std::string name;  ///< For SettingTrials.
};

/// The `node` section of steward.yaml.
struct Settings {
  std::vector<ScratchPattern> scratch;
  Milliseconds keep_failed{};
  bool pbs_environment = false;
  std::vector<Hook> on_start;
  std::vector<Hook> on_end;

  static Settings read(ConfigFiles& files);

  std::set<std::string> bases() const;
  /// The name of each scratch path and each command, for SettingTrials.
  Strings names() const;
  static std::string name_of(const ScratchPattern& pattern);
};

}  // namespace steward::node
