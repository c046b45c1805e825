#include "core/http/connections.h"

#include <sys/socket.h>

#include <algorithm>

namespace steward::http {

Connections::Connections() : watch_("http-watch", [this] { return cut_off_the_late(); }) {}

void Connections::opened(int socket) {
  const std::lock_guard lock(mutex_);
  while (turns_.size() >= kMost) {
    const auto oldest =
        std::ranges::min_element(turns_, {}, [](const auto& turn) { return turn.second.since; });
    if (turns_.size() < kMostEver && Clock::now() - oldest->second.since < std::chrono::seconds(1))
      break;
    shutdown(oldest->first, SHUT_RDWR);
    turns_.erase(oldest);
  }
  turns_[socket] = {Clock::now(), Clock::now() + kToAsk};
}

void Connections::has_asked(int socket) { closed(socket); }

void Connections::is_answered(int socket) {
  const std::lock_guard lock(mutex_);
  turns_[socket] = {Clock::now(), Clock::now() + kToRead};
}

void Connections::closed(int socket) {
  const std::lock_guard lock(mutex_);
  turns_.erase(socket);
}

Milliseconds Connections::cut_off_the_late() {
  const std::lock_guard lock(mutex_);
  std::erase_if(turns_, [now = Clock::now()](const auto& turn) {
    if (turn.second.deadline > now) return false;
    shutdown(turn.first, SHUT_RDWR);
    return true;
  });
  return std::chrono::seconds(1);
}

}  // namespace steward::http
