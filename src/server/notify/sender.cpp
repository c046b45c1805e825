#include "server/notify/sender.h"

namespace steward::billing {

using namespace std::chrono_literals;

void Sender::Pass::back_off() {
  pause = std::clamp<Milliseconds>(pause * 2, 250ms, 10s);
  resumes = Clock::now() + pause;
}

bool Sender::round(const notify::Destination& destination) {
  bool has_more = false;
  for (const Lane lane : {Lane::start, Lane::end}) {
    Pass& pass = passes_[static_cast<size_t>(lane)];
    if (Clock::now() < pass.resumes) continue;
    try {
      has_more |= advance(lane, pass, destination);
    } catch (const Error& error) {
      courier_.reset();
      pass.trouble = fmt::format("messages for {} are waiting: {}", destination.url, error.what());
      pass.back_off();
    }
  }
  // An idle connection would miss its heartbeats.
  if (!has_more) courier_.reset();
  return has_more;
}

bool Sender::advance(Lane lane, Pass& pass, const notify::Destination& destination) {
  if (waiting_in(reader_, lane, pass.after, 1).places.empty()) {
    pass.after = 0;
    if (std::exchange(pass.has_failures, false)) {
      pass.back_off();
    } else {
      pass = {};
    }
    return false;
  }
  const std::string& key = routing_key(destination, lane);
  if (key.empty()) throw Error("their kind is switched off in billing.publish");
  if (!courier_) courier_ = notify::courier_to(destination);
  send(waiting_in(reader_, lane, pass.after, courier_->load()), key, pass);
  return true;
}

void Sender::send(const Waiting& load, const std::string& routing_key, Pass& pass) {
  const Strings failures = courier_->deliver(load.messages, routing_key);
  const auto delivered = static_cast<size_t>(std::ranges::count(failures, ""));
  if (delivered > 0) {
    ledger_.write([&](Sql& sql) {
      for (size_t index = 0; index < failures.size(); ++index) {
        if (failures[index].empty()) remove_from_outbox(sql, load.places[index]);
      }
    });
  }
  const auto failure = std::ranges::find_if_not(failures, &std::string::empty);
  if (failure != failures.end() && !std::exchange(pass.has_failures, true)) {
    pass.trouble = fmt::format("message {} for '{}' stays in the outbox: {}",
                               load.messages[failure - failures.begin()].id, routing_key, *failure);
  }
  pass.after = load.places[failures.size() - 1];
  if (delivered > 0) return;
  if (failures.size() < load.places.size()) {
    pass.back_off();
  } else if (failures.size() == courier_->load()) {
    pass.resumes = Clock::now() + 250ms;  // No longer, as good messages may be behind these.
  }
}

std::string Sender::trouble() const {
  const auto& [start, end] = passes_;
  if (start.trouble.empty() || start.trouble == end.trouble) return end.trouble;
  return end.trouble.empty() ? start.trouble : start.trouble + "; " + end.trouble;
}

void Sender::start_afresh() {
  courier_.reset();
  passes_ = {};
}

}  // namespace steward::billing
