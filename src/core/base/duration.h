#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace steward {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::milliseconds;

inline uint64_t nanoseconds_since(Clock::time_point start) {
  return static_cast<uint64_t>(std::chrono::nanoseconds(Clock::now() - start).count());
}

/// The steady clock is the same for all processes, until the next boot.
inline double steady_seconds(Clock::time_point time) {
  return std::chrono::duration<double>(time.time_since_epoch()).count();
}

inline int64_t unix_milliseconds() {
  return std::chrono::duration_cast<Milliseconds>(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

/// A duration as Slurm writes it (`10` is minutes, `1:30`, `2:00:00`, `1-12`) or with a unit
/// (`500ms`, `30s`, `10m`, `2h`, `7d`).
std::optional<Milliseconds> parse_duration(std::string_view text);

}  // namespace steward
