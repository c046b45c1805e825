#pragma once

#include "health/nhc_conf.h"
#include "health/result.h"
#include "health/settings.h"

namespace steward::health {

struct Run {
  Settings settings;
  Strings names;  ///< What targets are matched against. The first is $HOSTNAME.
  /// The command that runs one built-in check, for lines that bash runs.
  Strings one_check;
  std::string slurm_programs;  ///< A folder to add to PATH.
  bool may_act = true;
  bool is_booting = false;
  /// A job is waiting, so it stops at the first failure and leaves out the shared checks.
  bool is_gate = false;
  /// For all the checks together.
  std::optional<Milliseconds> time_allowed;
};

struct Outcome {
  Report report;
  bool may_resume = true;
  bool owns_empty_reason = false;  ///< IGNORE_EMPTY_NOTE
};

/// The file's lines for this node. Throws if it cannot be read.
std::vector<Line> lines_for(const Run& run);

/// Every file and folder that a run takes commands from, or would if it were there.
Strings files_that_run(const Settings& settings);

/// Runs the file's checks. Throws if it cannot be read.
Outcome run_checks(const Run& run);

/// Runs one check with this process's variables.
Report run_one(const Run& run, const Strings& words);

}  // namespace steward::health
