#pragma once

#include "commands/init/slurm_setup.h"

// The lines in Slurm's files that enable each feature. `init` proposes them and `doctor` reports
// the missing ones, so the two commands always agree.
namespace steward::commands {

/// The features that a steward.yaml enables.
struct Features {
  bool policy = false;
  bool stock_lua = false;  ///< A rule runs the same script as Slurm's Lua plugin.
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

  /// "add this line to FILE: X", or "replace the setting at FILE:LINE with X".
  std::string instruction() const;
};

/// The directories of this installation.
struct InstallPaths {
  std::string programs;
  std::string plugins;

  static InstallPaths here();
};

/// Empty if no change is needed.
std::vector<Change> changes_for(const SlurmSetup& setup, const Features& features,
                                const InstallPaths& installed);

/// The text of each file that the changes touch, by path.
std::map<std::string, std::string> apply(const SlurmSetup& setup,
                                         const std::vector<Change>& changes);

}  // namespace steward::commands
