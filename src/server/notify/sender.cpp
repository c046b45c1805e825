#include "server/notify/sender.h"

namespace steward::notify {

using namespace std::chrono_literals;

void Sender::back_off(Pass& pass) const {
  pass.delay = std::clamp<Milliseconds>(pass.delay * 2, 250ms, 10s);
  pass.resumes = time_.steady() + pass.delay;
}

bool Sender::round() {
  bool has_more = false;
  for (const auto& [channel, routing_key] : routes_.routing_keys) {
    Pass& pass = passes_[channel];
    if (time_.steady() < pass.resumes) continue;
    try {
      has_more |= advance(channel, routing_key, pass);
    } catch (const Error& error) {
      publisher_.reset();
      pass.problem = fmt::format("messages for {} are waiting: {}", routes_.address, error.what());
      back_off(pass);
    }
  }
  // An idle connection would miss its heartbeats.
  if (!has_more) publisher_.reset();
  return has_more;
}

bool Sender::advance(const Channel& channel, const std::string& routing_key, Pass& pass) {
  if (waiting_in(reader_, channel, pass.after, 1).ids.empty()) {
    pass.after = 0;
    if (std::exchange(pass.has_failures, false)) {
      back_off(pass);
    } else {
      pass = {};
    }
    return false;
  }
  if (routing_key.empty())
    throw Error("{} messages are switched off in {}", channel.topic, channel.destination);
  if (!publisher_) publisher_ = routes_.connect();
  send(waiting_in(reader_, channel, pass.after, publisher_->batch_size()), routing_key, pass);
  return true;
}

void Sender::send(const Batch& batch, const std::string& routing_key, Pass& pass) {
  const Strings failures = publisher_->deliver(batch.messages, routing_key);
  std::vector<int64_t> delivered;
  for (size_t index = 0; index < failures.size(); ++index) {
    if (failures[index].empty()) delivered.push_back(batch.ids[index]);
  }
  if (!delivered.empty())
    writer_.write([&](Store& store) { remove_from_outbox(store, delivered); });
  const auto failure = std::ranges::find_if_not(failures, &std::string::empty);
  if (failure != failures.end() && !std::exchange(pass.has_failures, true)) {
    pass.problem =
        fmt::format("message {} for '{}' stays in the outbox: {}",
                    batch.messages[failure - failures.begin()].id, routing_key, *failure);
  }
  pass.after = batch.ids[failures.size() - 1];
  if (!delivered.empty()) return;
  if (failures.size() < batch.ids.size()) {
    back_off(pass);
  } else if (failures.size() == publisher_->batch_size()) {
    pass.resumes = time_.steady() + 250ms;  // Short, because good messages may follow these.
  }
}

std::string Sender::problem() const {
  Strings problems;
  for (const auto& [channel, pass] : passes_) {
    if (!pass.problem.empty() && !contains(problems, pass.problem))
      problems.push_back(pass.problem);
  }
  return join(problems, "; ");
}

}  // namespace steward::notify
