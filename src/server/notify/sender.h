#pragma once

#include <set>

#include "core/base/time_source.h"
#include "server/notify/outbox.h"

namespace steward::notify {

/// Where the messages for one destination go.
struct Routes {
  std::string address;  ///< For error messages.
  std::function<std::unique_ptr<Publisher>()> connect;
  /// In the order of sending. A key is empty if its channel is switched off; those messages wait.
  std::vector<std::pair<Channel, std::string>> routing_keys;
};

/// Sends the outbox's messages for one destination. A message is removed only after the receiver
/// has confirmed it, so a crash can repeat a message but never lose one.
class Sender {
 public:
  Sender(StoreWriter& writer, Store& reader, Routes routes, const TimeSource& time)
      : writer_(writer), reader_(reader), routes_(std::move(routes)), time_(time) {}

  /// Sends one batch from each channel. Returns whether there is more to send at once.
  bool round();
  /// Why messages are waiting, or empty if nothing is wrong.
  std::string problem() const;

 private:
  /// A channel is sent in passes from its oldest message to its newest, so that a refused message
  /// does not block those after it.
  struct Pass {
    int64_t after = 0;
    bool has_failures = false;
    std::string problem;
    Milliseconds delay{0};
    Clock::time_point resumes;
  };

  bool advance(const Channel& channel, const std::string& routing_key, Pass& pass);
  void send(const Batch& batch, const std::string& routing_key, Pass& pass);
  void handle_refusal(const Batch& batch, const std::string& refusal);
  void back_off(Pass& pass) const;

  StoreWriter& writer_;
  Store& reader_;
  Routes routes_;
  const TimeSource& time_;
  std::unique_ptr<Publisher> publisher_;
  std::map<Channel, Pass> passes_;
  std::set<std::string> refusals_;  ///< Since the last delivery.
};

}  // namespace steward::notify
