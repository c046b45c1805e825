#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "base/duration.h"

namespace steward {

/// Between two jobs Slurm's scheduler pushes the plugin out of the processor's caches, and a
/// decision then spends most of its time waiting for its own code, one line after another. Reading
/// that code in one sweep first lets the misses overlap.
class CacheWarmer {
 public:
  CacheWarmer();

  /// During a burst this does nothing.
  void warm_up();

 private:
  std::vector<std::span<const volatile char>> ranges_;
  std::atomic<Clock::time_point> last_call_;
};

}  // namespace steward
