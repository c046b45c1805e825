#pragma once

#include "commands/doctor/check.h"

namespace steward::commands {

struct Diagnosis {
  Strings roles;
  std::vector<Finding> findings;

  /// If `config` is empty, checks the steward.yaml that this host's daemons use.
  static Diagnosis of_this_host(const std::string& config);

  Severity worst() const;
  std::string to_json() const;
};

}  // namespace steward::commands
