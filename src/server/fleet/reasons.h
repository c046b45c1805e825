#pragma once

#include "core/base/text.h"

namespace steward::fleet {

// The events that end a repair.
inline constexpr std::string_view kRepairDone = "done";
inline constexpr std::string_view kRepairGivenBack = "called off";
inline constexpr std::string_view kRepairTakenOver =
    "left to the administrator who has changed its state";
inline constexpr std::string_view kRepairFailed = "goes into quarantine, because ";

inline constexpr std::string_view kRollingCause = "rolling reboot by ";

/// Why a node is out of service.
enum class Origin : uint8_t { person, failure, planned };
Origin origin_of(std::string_view reason);

/// Without what Slurm appends to a reason, and no longer than slurmdbd keeps it.
std::string plain_reason(std::string_view reason);

}  // namespace steward::fleet
