#include "core/http/connections.h"

#include <sys/socket.h>

#include <algorithm>

namespace steward::http {

Connections::Connections() : watch_("http-watch", [this] { return close_overdue(); }) {}

void Connections::opened(int socket) {
  const std::lock_guard lock(mutex_);
  while (waits_.size() >= kMost) {
    const auto oldest =
        std::ranges::min_element(waits_, {}, [](const auto& wait) { return wait.second.since; });
    if (waits_.size() < kMostInBurst &&
        Clock::now() - oldest->second.since < std::chrono::seconds(1))
      break;
    shutdown(oldest->first, SHUT_RDWR);
    waits_.erase(oldest);
  }
  waits_[socket] = {Clock::now(), Clock::now() + kRequestTimeout};
}

void Connections::request_received(int socket) { closed(socket); }

void Connections::reply_ready(int socket) {
  const std::lock_guard lock(mutex_);
  waits_[socket] = {Clock::now(), Clock::now() + kReplyTimeout};
}

void Connections::closed(int socket) {
  const std::lock_guard lock(mutex_);
  waits_.erase(socket);
}

Milliseconds Connections::close_overdue() {
  const std::lock_guard lock(mutex_);
  std::erase_if(waits_, [now = Clock::now()](const auto& wait) {
    if (wait.second.deadline > now) return false;
    shutdown(wait.first, SHUT_RDWR);
    return true;
  });
  return std::chrono::seconds(1);
}

}  // namespace steward::http
