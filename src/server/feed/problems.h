#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "core/base/error.h"
#include "core/base/log.h"

namespace steward::feed {

/// The current error of each background task. Any thread may call it.
class Problems {
 public:
  /// An empty `error` means that the task works. Only a change is logged.
  void set(const std::string& task, const std::string& error) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(errors_[task], error) == error) return;
    error.empty() ? log::info("{}: working again", task) : log::error("{}: {}", task, error);
  }

  /// Runs a round of the task, and sets the error that it throws, or none.
  void report(const std::string& task, const std::function<void()>& work) {
    try {
      work();
      set(task, "");
    } catch (const Error& error) {
      set(task, error.what());
    }
  }

  /// The tasks that are failing.
  std::map<std::string, std::string> all() const {
    const std::lock_guard lock(mutex_);
    std::map<std::string, std::string> failing = errors_;
    std::erase_if(failing, [](const auto& entry) { return entry.second.empty(); });
    return failing;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::string> errors_;
};

}  // namespace steward::feed
