#include "policy/lua_helper/link.h"

#include <unistd.h>

#include "policy/engine/context.h"

namespace steward::policy::lua {

void Link::queue(const FromHelper& message) {
  constexpr size_t kMostQueued = size_t{32} << 10;
  if (channel_.queued_bytes() > kMostQueued) {
    send(message);
  } else {
    channel_.queue(message);
  }
}

void Link::send(const FromHelper& message) {
  channel_.queue(message);
  try {
    channel_.flush(Channel::kNoDeadline);
  } catch (const Channel::Closed&) {
    _exit(0);
  }
}

std::optional<ToHelper> Link::receive() {
  try {
    return channel_.receive<ToHelper>(Channel::kNoDeadline);
  } catch (const Channel::Closed&) {
    return std::nullopt;
  }
}

Values Link::ask(Question question) {
  send(std::move(question));
  std::optional<ToHelper> reply = receive();
  if (!reply) _exit(0);
  auto& answer = std::get<Answer>(*reply);
  values_of(answer);
  return std::move(answer.values);
}

const Values& values_of(const Answer& answer) {
  if (answer.ending == Ending::not_yet_known) throw NotYetKnown(answer.cause);
  if (answer.ending != Ending::returned) throw Error("{}", answer.cause);
  return answer.values;
}

}  // namespace steward::policy::lua
