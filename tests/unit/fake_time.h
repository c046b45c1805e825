#pragma once

#include "core/base/time_source.h"

namespace steward::testing {

/// Time that passes only when a test says so.
class FakeTime final : public TimeSource {
 public:
  explicit FakeTime(UnixTime start) : milliseconds_(start * 1000) {}

  int64_t milliseconds() const override { return milliseconds_; }
  Clock::time_point steady() const override { return steady_; }

  void advance(Milliseconds duration) {
    milliseconds_ += duration.count();
    steady_ += duration;
  }
  /// As when someone sets the system's clock.
  void set(UnixTime time) { milliseconds_ = time * 1000; }

 private:
  int64_t milliseconds_;
  Clock::time_point steady_{std::chrono::hours(1)};
};

}  // namespace steward::testing
