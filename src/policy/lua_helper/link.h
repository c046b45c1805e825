#pragma once

#include "policy/lua/channel.h"
#include "policy/lua/protocol.h"

namespace steward::policy::lua {

/// The helper's connection to the process that decides. The helper exits when that closes it.
class Link {
 public:
  explicit Link(Fd socket) : channel_(std::move(socket), SIZE_MAX) {}

  /// The message may wait for the next send() or ask(), and is lost in a crash.
  void queue(const FromHelper& message);
  void send(const FromHelper& message);
  /// Throws what the other process threw in its search for the answer.
  Values ask(Question question);
  /// Nullopt once the connection is closed.
  std::optional<ToHelper> receive();

 private:
  Channel channel_;
};

/// The values of an answer, or else its exception.
const Values& values_of(const Answer& answer);

}  // namespace steward::policy::lua
