#include "policy/lua/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace steward::policy::lua {

void Channel::await(short event, Clock::time_point deadline) const {
  pollfd socket{socket_.get(), event, 0};
  while (true) {
    const auto left = std::chrono::ceil<Milliseconds>(deadline - Clock::now()).count();
    if (poll(&socket, 1, static_cast<int>(std::clamp<int64_t>(left, 0, 60'000))) > 0) return;
    if (left <= 0) throw TimedOut();
  }
}

void Channel::flush(Clock::time_point deadline) {
  for (std::string_view rest = outgoing_; !rest.empty();) {
    const ssize_t count =
        send(socket_.get(), rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
      rest.remove_prefix(static_cast<size_t>(count));
    } else if (errno == EAGAIN || errno == EINTR) {
      await(POLLOUT, deadline);
    } else {
      throw Closed();
    }
  }
  outgoing_.clear();
}

void Channel::read_more(Clock::time_point deadline) {
  // A module that never stops sending must time out too.
  if (last_read_ >= deadline) throw TimedOut();
  // Also with no deadline: recv would wake up each time that the other process reads.
  await(POLLIN, deadline);
  last_read_ = Clock::now();
  std::array<char, size_t{32} << 10> block;  // NOLINT(*-member-init): recv fills it
  const ssize_t count = TEMP_FAILURE_RETRY(recv(socket_.get(), block.data(), block.size(), 0));
  if (count <= 0) throw Closed();
  incoming_.erase(0, std::exchange(taken_, 0));
  incoming_.append(block.data(), static_cast<size_t>(count));
}

std::string_view Channel::next_message(Clock::time_point deadline) {
  Length length = 0;
  while (incoming_.size() - taken_ < sizeof(length)) read_more(deadline);
  std::memcpy(&length, &incoming_[taken_], sizeof(length));
  if (length > largest_) throw Error("a message from Lua's process is too long");
  while (incoming_.size() - taken_ < sizeof(length) + length) read_more(deadline);
  taken_ += sizeof(length) + length;
  return std::string_view(incoming_).substr(taken_ - length, length);
}

}  // namespace steward::policy::lua
