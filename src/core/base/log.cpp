#include "core/base/log.h"

#include <atomic>

#include "core/base/text.h"

namespace steward::log {
namespace {

void to_stderr(Level level, const std::string& line) {
  fmt::print(stderr, "steward: {}{}\n", level == Level::error ? "error: " : "", line);
}

std::atomic<Sink> current_sink = to_stderr;

}  // namespace

void send_to(Sink sink) { current_sink = sink; }

void write(Level level, std::string_view message) {
  current_sink.load()(level, printable(message));
}

void RepeatedError::report(std::string message) {
  if (message != last_) write(Level::error, message);
  last_ = std::move(message);
}

}  // namespace steward::log
