#pragma once

#include "commands/init/slurm_setup.h"

// The lines of Slurm's own files that switch each part on. `init` proposes them and `doctor` misses
// them, so the two cannot disagree.
namespace steward::commands {

/// What a steward.yaml has.
struct Features {
  bool policy = false;
  bool stock_lua = false;  ///< A rule runs what Slurm's Lua plugin would.
  bool budget = false;
  bool health = false;
  bool node = false;
  bool resctrl = false;
  bool billing = false;
};

struct Change {
  std::string file;
  std::string line;
  std::optional<slurm::ConfSetting> replaces;
  std::string consequence;
  bool is_essential = false;

  /// "add X to FILE", or "at FILE:LINE, write X".
  std::string instruction() const;
};

/// Where this Steward's files are.
struct InstallPaths {
  std::string programs;
  std::string plugins;

  static InstallPaths here();
};

/// None once all is in place.
std::vector<Change> changes_for(const SlurmSetup& setup, const Features& features,
                                const InstallPaths& installed);

/// The text of each file that the changes touch, by path.
std::map<std::string, std::string> apply(const SlurmSetup& setup,
                                         const std::vector<Change>& changes);

}  // namespace steward::commands
