#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <utility>

namespace steward::log {

enum class Level : uint8_t { info, error };
using Sink = void (*)(Level, const std::string& line);

/// Lines go to stderr until this is called.
void send_to(Sink sink);

/// Writes one line, with control characters escaped.
void write(Level level, std::string_view message);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

/// Logs a recurring failure once, and again only when it changes or has cleared in between.
class RepeatedError {
 public:
  void report(std::string message);
  void clear() { last_.clear(); }

 private:
  std::string last_;
};

}  // namespace steward::log
