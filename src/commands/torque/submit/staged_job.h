#pragma once

#include "core/base/text.h"

namespace steward::torque {

/// qx's job: a command that runs in scratch, with files copied there and back.
struct StagedJob {
  Strings options;        ///< For Slurm, each a word of its own.
  Strings user_lines;     ///< More of them, as the user wrote them.
  std::string command;    ///< Shell text.
  std::string directory;  ///< Where it was submitted, and relative paths start.
  std::string program;    ///< To take along, unless it is empty.
  Strings inputs;         ///< Patterns, as are the outputs.
  Strings zipped_inputs;
  Strings outputs;
  std::string destination;  ///< Empty for a directory named after the job.
  Strings sources;
  uint64_t nodes = 1;
  bool uses_scratch = true;
  bool shows_timings = false;

  /// It exits with the command's status, or else with 1 if a copy fails.
  std::string script() const;
};

}  // namespace steward::torque
