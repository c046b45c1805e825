#pragma once

#include "core/base/text.h"

namespace steward::torque {

/// qx's job: a command that runs in scratch, with files copied there and back.
struct StagedJob {
  Strings options;        ///< Options for Slurm, one in each element.
  Strings user_lines;     ///< More options, as the user wrote them.
  std::string command;    ///< Shell text.
  std::string directory;  ///< The submit directory, where relative paths start.
  std::string program;    ///< A program to copy to scratch. May be empty.
  Strings inputs;         ///< Patterns, as are the outputs.
  Strings zipped_inputs;
  Strings outputs;
  std::string destination;  ///< Empty for a directory named after the job.
  Strings sources;
  uint64_t nodes = 1;
  bool uses_scratch = true;
  bool shows_timings = false;

  /// The script exits with the command's status. If that is 0 and a copy fails, it exits with 1.
  std::string script() const;
};

}  // namespace steward::torque
