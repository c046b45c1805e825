#pragma once

#include "node/health/line_history.h"
#include "node/health/nhc_conf.h"
#include "node/health/result.h"
#include "node/health/scripts.h"
#include "node/health/settings.h"

namespace steward::health {

struct Run {
  Settings settings;
  /// What is known to be wrong in steward.yaml. It is reported with the lines' results.
  std::vector<Finding> settings_findings;
  LineHistory::Lines settings_fingerprints;
  std::string node;  ///< Its name in Slurm.
  Strings names;     ///< What targets are matched against. The first is $HOSTNAME.
  /// The command that runs one built-in check, for lines that bash runs.
  Strings one_check;
  std::string slurm_programs;  ///< A directory to add to PATH.
  bool may_act = true;
  bool is_booting = false;
  /// A job is waiting, so the run stops at the first failure and skips the shared checks.
  bool is_gate = false;
  /// After a message from the kernel, no other check may delay the drain. This needs `is_gate`.
  bool reads_only_kernel_log = false;
  /// Whether the last good copy replaces a file that is missing, empty or unreadable.
  bool keeps_last_good = true;
  /// For all the checks together.
  std::optional<Milliseconds> time_allowed;
};

struct Outcome {
  Report report;
  bool has_file = false;
  bool may_resume = false;
  bool owns_empty_reason = false;  ///< IGNORE_EMPTY_NOTE

  // Fingerprints.
  LineHistory::Lines lines;
  LineHistory::Lines passed;
  LineHistory::Lines failing;  ///< See LineHistory.

  // As they were when the run began.
  LineHistory history;
  FileStamp last_drain;
};

/// The lines whose targets match, preceded by an invalid line for each script that cannot be read.
std::vector<Line> lines_for(const TextFile& file, const Strings& names, const Scripts& scripts);

/// Throws if the file cannot be read, or is empty, as it is after a copy to a full disk.
TextFile read_checks_file(const std::string& path);

/// The part of slurmd's `timeout` that the checks may use. The rest is kept for draining the node.
Milliseconds time_for_checks(Milliseconds timeout);

/// The variables that the file's first line sees. Of two with one name, the later wins.
Strings first_variables(const Run& run);

/// Whether the node has a last good copy of an nhc.conf.
bool has_had_checks(const std::string& node);

/// For a node that has no nhc.conf.
Outcome outcome_without_checks(const Run& run);

/// Runs the file's checks. Throws if neither the file nor a last good copy can be read.
Outcome run_checks(const Run& run);

/// Runs one check with this process's variables.
Report run_one(const Run& run, const Strings& words);

}  // namespace steward::health
