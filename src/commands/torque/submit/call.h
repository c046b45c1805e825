#pragma once

#include <map>

#include "core/base/text.h"
#include "core/model/job_spec.h"

namespace steward::torque {

/// A call to one of Slurm's commands, which no shell sees.
struct Call {
  Strings words;
  std::map<std::string, std::string> variables;
  Text input;

  /// As it could be typed.
  std::string line() const;

  struct Result {
    int status;
    std::string output;
  };
  /// Its errors go to ours.
  Result run() const;
  [[noreturn]] void replace_process() const;

  Strings environment() const;
};

}  // namespace steward::torque
