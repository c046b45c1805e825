#pragma once

#include "core/config/config_files.h"

namespace steward::health {

/// How many nodes may be drained at once for lines that are on trial.
struct TrialLimit {
  uint64_t amount = 10;
  bool is_percent = true;

  uint64_t among(uint64_t nodes) const {
    return is_percent && amount > 0 ? std::max<uint64_t>(nodes * amount / 100, 1) : amount;
  }
};

/// The `health` section of steward.yaml.
struct Settings {
  bool is_given = false;
  std::string file = "/etc/nhc/nhc.conf";
  Milliseconds timeout = std::chrono::seconds(10);
  TrialLimit trial_limit;
  uint64_t drain_limit = 3;  ///< In 24 hours. 0 for no limit.

  static Settings read(ConfigFiles& files);
};

}  // namespace steward::health
