#pragma once

#include <array>

#include "core/base/text.h"

// A node's reason in Slurm says who may return the node to service, and what would repair it. So
// the nodes and stewardd work together with no other channel, and an old fault cannot come back.
namespace steward {

/// What a failure needs, from the least to the most serious.
enum class FaultClass : uint8_t { ignore, application, reset, reboot, person };
inline constexpr std::array<std::string_view, 5> kFaultClassNames{"ignore", "application", "reset",
                                                                  "reboot", "person"};
inline std::string_view name_of(FaultClass fault) {
  return kFaultClassNames.at(static_cast<size_t>(fault));
}
inline bool is_repairable(FaultClass fault) {
  return fault == FaultClass::reset || fault == FaultClass::reboot;
}

/// The node resumes itself when its checks pass.
inline constexpr std::string_view kReasonPrefix = "Steward: ";
/// stewardd is working on the node.
inline constexpr std::string_view kRepairPrefix = "Steward repair: ";
/// A rolling reboot waits for the node's jobs. Until then, a failure on the node replaces this
/// reason.
inline constexpr std::string_view kWaitingPrefix = "Steward repair: waiting for its jobs; ";
/// Only an administrator resumes the node.
inline constexpr std::string_view kQuarantinePrefix = "Steward quarantine: ";
/// Ends the reason of a drain for a line that may be a mistake.
inline constexpr std::string_view kOnTrial = " (new line, on trial)";

/// The reason for a failed check: `Steward: [reboot] check_gpu: GPU 1: GPU is lost`. The class
/// comes first, because the cause may end with a user's text.
struct CheckReason {
  FaultClass fault = FaultClass::person;
  std::string cause;

  /// Nullopt for any other reason. A line on trial always needs a person.
  static std::optional<CheckReason> read(std::string_view reason);
  std::string text() const;
};

}  // namespace steward
