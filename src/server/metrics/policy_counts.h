#pragma once

#include <map>

#include "core/base/calendar.h"
#include "core/base/text.h"

namespace steward::metrics {

/// What the submit plugin has counted since slurmctld began.
struct PolicyCounts {
  struct Counts {
    std::map<std::string, uint64_t> by_outcome;
    uint64_t edited = 0;
    uint64_t nanoseconds = 0;
    std::vector<uint64_t> buckets;  ///< Not cumulative; one more than there are bounds.
  };

  UnixTime started = 0;
  std::string state;             ///< current, last_good or none.
  std::string error;             ///< Why the present files are not in force.
  std::vector<uint64_t> bounds;  ///< Microseconds.
  Counts decisions;
  std::map<std::string, Counts> rules;
  uint64_t dropped_lines = 0;
  std::map<std::string, std::string> modes;  ///< By rule.

  /// From the plugin's file. Throws if it is not that.
  static PolicyCounts parse(std::string_view text);
  /// Nullopt if there is no such file.
  static std::optional<PolicyCounts> read(const std::string& path);
  /// `configured` is `policy.stats`, and may be empty. A controller that has no policy does not
  /// know that path and writes to the usual one, so this gives the newer file.
  static std::string path_of(const std::string& configured, const std::string& slurm_state);
};

}  // namespace steward::metrics
