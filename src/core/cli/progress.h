#pragma once

#include <mutex>
#include <string>

#include "core/base/duration.h"

namespace steward::cli {

/// A progress bar on stderr, if that is a terminal. The destructor erases it.
class Progress {
 public:
  /// With a `total` of 0 it counts bytes, and shows only how many MiB are done.
  Progress(std::string title, uint64_t total);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Thread-safe.
  void advance(uint64_t amount);

 private:
  std::string title_;
  uint64_t total_;
  bool is_shown_;
  std::mutex mutex_;
  uint64_t done_ = 0;
  Clock::time_point next_drawing_;
};

}  // namespace steward::cli
