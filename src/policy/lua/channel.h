#pragma once

#include <optional>

#include "core/base/duration.h"
#include "core/os/file.h"
#include "policy/lua/encoding.h"

namespace steward::policy::lua {

/// One end of the socket between the deciding process and its helper. Each message follows its
/// length.
class Channel {
 public:
  static constexpr Clock::time_point kNoDeadline = Clock::time_point::max();

  /// The other process has ended.
  struct Closed : std::exception {};
  struct TimedOut : std::exception {};

  /// A longer message than `largest` is refused with an Error.
  Channel(Fd socket, size_t largest) : socket_(std::move(socket)), largest_(largest) {}

  /// The message waits for flush().
  template <class Message>
  void queue(const Message& message) {
    const size_t start = outgoing_.size();
    outgoing_.append(sizeof(Length), '\0');
    Encoder(outgoing_).write(message);
    const Length length = outgoing_.size() - start - sizeof(Length);
    std::memcpy(&outgoing_[start], &length, sizeof(length));
  }
  size_t queued_bytes() const { return outgoing_.size(); }
  void flush(Clock::time_point deadline);

  /// A message that had arrived by the deadline is still returned after it.
  template <class Message>
  Message receive(Clock::time_point deadline) {
    Message message;
    Decoder(next_message(deadline)).read(message);
    return message;
  }

 private:
  using Length = uint64_t;

  std::string_view next_message(Clock::time_point deadline);
  void read_more(Clock::time_point deadline);
  void await(short event, Clock::time_point deadline) const;

  Fd socket_;
  size_t largest_;
  std::string outgoing_;
  std::string incoming_;
  size_t taken_ = 0;  ///< The bytes at the start of `incoming_` that have been returned.
  Clock::time_point last_read_;
};

}  // namespace steward::policy::lua
