#pragma once

#include "core/base/calendar.h"

namespace steward::fleet {

/// Slurm computes a node's boot time from its uptime whenever the node registers. So the time
/// varies by this many seconds while the node stays up, and by more when slurmctld is busy.
inline constexpr UnixTime kBootTimeJitter = 2;

}  // namespace steward::fleet
