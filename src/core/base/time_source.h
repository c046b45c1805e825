#pragma once

#include "core/base/calendar.h"
#include "core/base/duration.h"

namespace steward {

/// The clocks, for logic that tests run with a fake time.
class TimeSource {
 public:
  virtual ~TimeSource() = default;

  /// Since 1970. This clock jumps when someone sets the time.
  virtual int64_t milliseconds() const = 0;
  /// For delays and deadlines. This clock never jumps.
  virtual Clock::time_point steady() const = 0;

  UnixTime now() const { return milliseconds() / 1000; }
};

inline const TimeSource& system_time() {
  struct SystemTime final : TimeSource {
    int64_t milliseconds() const override { return unix_milliseconds(); }
    Clock::time_point steady() const override { return Clock::now(); }
  };
  static const SystemTime kTime;
  return kTime;
}

}  // namespace steward
