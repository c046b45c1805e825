#pragma once

#include <chrono>
#include <optional>
#include <string_view>

namespace steward {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::milliseconds;

/// A duration as Slurm writes it (`10` is minutes, `1:30`, `2:00:00`, `1-12`) or with a unit
/// (`500ms`, `30s`, `10m`, `2h`, `7d`).
std::optional<Milliseconds> parse_duration(std::string_view text);

}  // namespace steward
