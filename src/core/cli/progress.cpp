#include "core/cli/progress.h"

#include <unistd.h>

#include "core/base/error.h"
#include "core/cli/colour.h"

namespace steward::cli {

Progress::Progress(std::string title, uint64_t total)
    : title_(std::move(title)), total_(total), is_shown_(is_terminal(STDERR_FILENO)) {}

Progress::~Progress() {
  if (is_shown_) std::fputs("\r\x1b[K", stderr);
}

void Progress::advance(uint64_t amount) {
  constexpr uint64_t kWidth = 40;
  const std::lock_guard lock(mutex_);
  done_ += amount;
  if (!is_shown_ || Clock::now() < next_drawing_) return;
  next_drawing_ = Clock::now() + Milliseconds(100);
  if (total_ == 0) {
    fmt::print(stderr, "\r{} {} MiB", title_, done_ >> 20);
    return;
  }
  const uint64_t percent = std::min(done_, total_) * 100 / total_;
  fmt::print(stderr, "\r{} [{:<{}}] {:3}%", title_, std::string(percent * kWidth / 100, '#'),
             kWidth, percent);
}

}  // namespace steward::cli
