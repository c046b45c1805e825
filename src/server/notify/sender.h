#pragma once

#include <array>

#include "server/billing/ledger/ledger.h"
#include "server/notify/outbox.h"

namespace steward::billing {

/// Empties the outbox. A message leaves it only after its receipt, so a crash can make a repeat but
/// never a loss.
class Sender {
 public:
  Sender(Ledger& ledger, const std::string& directory)
      : ledger_(ledger), reader_(Ledger::open_for_reading(directory)) {}

  /// Sends a load from each lane. Returns whether there is more to do at once.
  bool round(const notify::Destination& destination);
  bool is_done() { return outbox_size(reader_) == 0; }
  /// Why messages are waiting; empty if nothing is wrong.
  std::string trouble() const;
  /// For a new destination.
  void start_afresh();

 private:
  /// A lane is gone through in passes, so that a message that is refused holds up no other.
  struct Pass {
    int64_t after = 0;
    bool has_failures = false;
    std::string trouble;
    Milliseconds pause{0};
    Clock::time_point resumes;

    void back_off();
  };

  bool advance(Lane lane, Pass& pass, const notify::Destination& destination);
  void send(const Waiting& load, const std::string& routing_key, Pass& pass);

  Ledger& ledger_;
  Sql reader_;
  std::unique_ptr<notify::Courier> courier_;
  std::array<Pass, 2> passes_;
};

}  // namespace steward::billing
