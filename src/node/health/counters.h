#pragma once

#include <map>

#include "core/base/duration.h"
#include "core/os/file.h"

namespace steward::health {

/// The recent changes of the kernel's and the driver's counters, which count from the boot. Each
/// run of a check adds its readings. The file is locked while this object lives.
class Counters {
 public:
  /// `now` is in seconds of the steady clock.
  Counters(const std::string& name, bool may_save, double now = steady_seconds(Clock::now()));
  ~Counters();
  Counters(const Counters&) = delete;
  Counters& operator=(const Counters&) = delete;

  /// How much the counter has grown within the window. The first reading gives 0, because the time
  /// of the earlier events is not known. A counter that has been reset starts again.
  uint64_t rise(const std::string& counter, uint64_t value, Milliseconds window);
  /// In how many minutes of the window a reading has found the condition.
  uint64_t minutes_with(const std::string& condition, bool holds_now, Milliseconds window);

  struct History {
    uint64_t value = 0;
    double read = 0;
    std::vector<std::pair<double, uint64_t>> rises;  ///< Each time and amount, the oldest first.
  };

 private:
  std::string path_;
  Fd lock_;
  bool may_save_;
  double now_;
  std::map<std::string, History> histories_;
};

}  // namespace steward::health
