#pragma once

#include "health/check.h"
#include "health/nhc_conf.h"

namespace steward::health {

/// Runs the lines that are not built in, among the functions of the site's `*.nhc` scripts and
/// those that NHC would give them.
class Bash {
 public:
  /// `one_check` is the command that runs a built-in check that follows it.
  Bash(const std::string& scripts_folder, std::string settings_file, Strings one_check);

  /// Whether one of the site's own scripts has a function of this name.
  bool is_redefined(std::string_view name) const;

  /// Skipped, with no message, if its target does not match.
  /// The variables and functions that the line sets become this process's environment.
  Result run(const Line& line, Call& call) const;

 private:
  std::string script_for(const Line& line, bool may_act) const;

  Strings stock_scripts_;  ///< NHC's own, if it is installed.
  Strings site_scripts_;
  Strings site_functions_;
  std::string settings_file_;
  Strings one_check_;
};

}  // namespace steward::health
