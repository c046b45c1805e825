#include "server/notify/sender.h"

#include "core/base/log.h"

namespace steward::notify {

using namespace std::chrono_literals;

/// One more than the recipients that a job may name. A server that refuses so many probably does
/// not relay for this host.
constexpr size_t kRefusalsForProblem = 11;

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
  // New messages go before the postponed ones.
  Batch first = waiting_in(reader_, channel, pass.after, 1);
  const UnixTime now = first.ids.empty() ? time_.now() : 0;
  if (first.ids.empty()) first = waiting_in(reader_, channel, pass.after, 1, now);
  if (first.ids.empty()) {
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
  try {
    if (!publisher_) publisher_ = routes_.connect();
    send(waiting_in(reader_, channel, pass.after, publisher_->batch_size(), now), routing_key,
         pass);
  } catch (const Refused& refusal) {
    publisher_.reset();
    handle_refusal(first, refusal.what());
  }
  return true;
}

void Sender::handle_refusal(const Batch& batch, const std::string& refusal) {
  if (refusals_.size() < kRefusalsForProblem) refusals_.insert(refusal);
  bool is_kept = false;
  writer_.write(
      [&](Store& store) { is_kept = postpone(store, batch.ids[0], refusal, time_.now()); });
  log::error("message {} for {} {}: {}", batch.messages[0].id, routes_.address,
             is_kept ? "will be tried again later" : "is discarded after five days", refusal);
}

void Sender::send(const Batch& batch, const std::string& routing_key, Pass& pass) {
  const Strings failures = publisher_->deliver(batch.messages, routing_key);
  std::vector<int64_t> delivered;
  for (size_t index = 0; index < failures.size(); ++index) {
    if (failures[index].empty()) delivered.push_back(batch.ids[index]);
  }
  if (!delivered.empty())
    writer_.write([&](Store& store) { remove_from_outbox(store, delivered); });
  if (failures.empty()) return;
  const auto failure = std::ranges::find_if_not(failures, &std::string::empty);
  if (failure != failures.end() && !std::exchange(pass.has_failures, true)) {
    pass.problem =
        fmt::format("message {} for '{}' stays in the outbox: {}",
                    batch.messages[failure - failures.begin()].id, routing_key, *failure);
  }
  pass.after = batch.ids[failures.size() - 1];
  if (!delivered.empty()) {
    refusals_.clear();
    return;
  }
  if (failures.size() < batch.ids.size()) {
    back_off(pass);
  } else if (failures.size() == publisher_->batch_size()) {
    pass.resumes = time_.steady() + 250ms;  // Short, because good messages may follow these.
  }
}

std::string Sender::problem() const {
  Strings problems;
  if (refusals_.size() >= kRefusalsForProblem)
    problems.push_back("every message is refused. For example, " + *refusals_.begin());
  for (const auto& [channel, pass] : passes_) {
    if (!pass.problem.empty() && !contains(problems, pass.problem))
      problems.push_back(pass.problem);
  }
  return join(problems, "; ");
}

}  // namespace steward::notify
