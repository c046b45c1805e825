#pragma once

#include <map>

#include "core/base/text.h"
#include "core/model/job_spec.h"

namespace steward::torque {

/// A call to one of Slurm's commands, without a shell.
struct Call {
  Strings words;
  std::map<std::string, std::string> variables;
  Text input;

  /// The call as a shell command line.
  std::string line() const;

  struct Result {
    int status;
    std::string output;
  };
  /// The command inherits our stderr.
  Result run() const;
  [[noreturn]] void replace_process() const;

  Strings environment() const;
};

}  // namespace steward::torque
