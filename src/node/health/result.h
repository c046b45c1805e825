#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/drain_reason.h"

namespace steward::health {

/// From best to worst. `invalid` is an error in the line, and says nothing about the node.
enum class Status : uint8_t { skipped, passed, warning, unknown, invalid, failed };
inline constexpr std::array<std::string_view, 6> kStatusNames{"skipped", "passed",  "warning",
                                                              "unknown", "invalid", "failed"};

inline std::string_view name_of(Status status) { return kStatusNames[static_cast<size_t>(status)]; }

struct Result {
  Status status = Status::passed;
  std::string message;         ///< What was seen. It may hold a user's text.
  bool lacks_command = false;  ///< It is invalid because a command does not exist.
  /// In a Finding, every failure has a class.
  std::optional<FaultClass> fault;
};

/// The result of one line of nhc.conf.
struct Finding {
  int line = 0;
  std::string check;
  Result result;
  uint64_t microseconds = 0;
  bool may_drain = true;  ///< MARK_OFFLINE at the time of the check.
  /// The check has failed and may drain the node, but the node does not trust the line yet.
  bool is_on_trial = false;
  uint64_t fingerprint = 0;
  std::string target = "*";

  /// The check's name and what it saw, as one printable line.
  std::string summary() const;
};

struct Report {
  std::vector<Finding> findings;

  /// The first finding with the worst status, or null if there are no findings.
  const Finding* worst() const;
  /// The failure for which the node is to be drained, or null. A line on trial is chosen only if no
  /// trusted line has failed. Then the most serious class wins, because a reboot erases the
  /// evidence of faults such as memory errors.
  const Finding* cause_to_drain() const;
  Status status() const { return worst() == nullptr ? Status::passed : worst()->result.status; }
};

}  // namespace steward::health
